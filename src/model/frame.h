#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ledger/python_record.h"
#include "model/enum_names.h"

namespace memwatch::report {

enum class Language : std::uint8_t { kNative, kPython };
template <>
inline constexpr auto kNames<Language> = names("native", "python");

// Empty or zero where unknown.
struct Frame {
  std::string function;
  std::string path;  // Of the source file.
  int line = 0;
  std::string module;
  std::uint64_t offset = 0;  // Of the call, in the module's file.
  bool inlined = false;      // Into the next frame.
  Language language{};       // Only a native frame has a module and an offset.
  bool interpreter = false;  // Native code of the Python whose frames the stack has.
  std::string imports;       // The top-level package, in the Python frame that begins its import.

  // These follow from the fields above; see classify.
  bool passes_through = false;  // It only passes allocations on for others.
  std::string operation;        // The PyTorch operator that it is the entry to.
  ledger::Origin origin{};      // Of a Python frame.

  [[nodiscard]] bool is_python() const { return language == Language::kPython; }
};

// Innermost first. Stacks share their frames.
using Stack = std::vector<std::shared_ptr<const Frame>>;

}  // namespace memwatch::report
