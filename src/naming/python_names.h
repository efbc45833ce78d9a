// Naming a stack that has Python frames: the user's line, then what it called.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "model/frame.h"

namespace memwatch::report {

struct PythonName {
  std::size_t lead;    // The index of the frame that leads. No frame outside it affects the name.
  bool is_import;      // Then the lead is the frame that begins the import.
  std::string callee;  // May be empty.
  std::optional<std::size_t> called;  // The library's Python frame that stands for the call.
};

// None for a stack without Python frames.
std::optional<PythonName> python_name(const Stack& stack);

}  // namespace memwatch::report
