// Python frames in a ledger.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "ledger/layout.h"

namespace memwatch::ledger {

// Names a PythonRecord. It is a hash of the record's text, so threads and forked children agree on
// it without a shared table.
using FunctionId = std::uint64_t;
inline constexpr unsigned kFunctionIdBits = 43;
inline constexpr unsigned kLineBits = 20;

// A Python frame has its top bit set, which no module id has, then a function id and a line.
inline bool is_python(Frame frame) { return frame.bits() >> (kFunctionIdBits + kLineBits) != 0; }

inline Frame python_frame(FunctionId function, std::int64_t line) {
  const std::uint64_t known_line = line >> kLineBits == 0 ? line : 0;
  return std::bit_cast<Frame>((FunctionId{1} << kFunctionIdBits | function) << kLineBits |
                              known_line);
}

inline FunctionId function_of(Frame frame) {
  return (frame.bits() >> kLineBits) % (FunctionId{1} << kFunctionIdBits);
}

inline int line_of(Frame frame) { return static_cast<int>(frame.bits() % (1U << kLineBits)); }

// Whose code a Python function is, judged by its path.
enum class Origin : std::uint8_t {
  kUser,
  kPathless,  // "<string>" and the like: the user's with `python -c`, and a library's otherwise.
  kPackage,
  kStandardLibrary,
};

inline Origin origin_of(std::string_view path) {
  const auto has = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  if (path.starts_with("<frozen ")) return Origin::kStandardLibrary;
  if (path.starts_with('<')) return Origin::kPathless;
  if (has("site-packages/") || has("dist-packages/")) return Origin::kPackage;
  return has("/lib/python3") || has("/lib64/python3") ? Origin::kStandardLibrary : Origin::kUser;
}

// Followed by three UTF-8 texts, each ended by a NUL: the function's name, its path, and the
// top-level package if the function is the start of an import.
struct PythonRecord {
  static constexpr RecordKind kKind = RecordKind::kPython;
  RecordHeader header;
  FunctionId id;
};

// The interpreter that a process runs.
struct alignas(8) InterpreterRecord {
  static constexpr RecordKind kKind = RecordKind::kInterpreter;
  RecordHeader header;
  ModuleId module;
  Flag understood;  // Otherwise its stacks have native frames only.
  std::array<char, 16> version;
};

}  // namespace memwatch::ledger
