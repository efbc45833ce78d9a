// What a program's file says about its loader. Allocates nothing, and is safe after vfork.
#pragma once

#include <cstdint>

#include "base/text_buffer.h"

namespace memwatch::run {

// The kernel reads no more of a script's first line.
inline constexpr std::size_t kFirstLineBytes = 256;

struct Program {
  // kUnknown is a file that is missing, unreadable, or of some other format.
  enum Kind : std::uint8_t { kUnknown, kGlibc, kStatic, kMusl, k32Bit, kOtherProcessor };
  Kind kind = kUnknown;
  // For a script: the last of its interpreters, which `kind` then describes.
  std::array<char, kFirstLineBytes> interpreter{};

  // Whether its loader would complain of the library, or refuse to start it.
  [[nodiscard]] bool rejects_library() const {
    return kind == kMusl || kind == k32Bit || kind == kOtherProcessor;
  }
};

Program examine_program(const char* path);
Program examine_program(int descriptor);
// Searches the environment's PATH, as execvp does.
Program examine_command(const char* name, const char* const* environment);

}  // namespace memwatch::run
