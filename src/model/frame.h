#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ledger/python_record.h"

namespace memwatch::report {

// Empty or zero where unknown.
struct Frame {
  std::string function;
  std::string path;  // Of the source file.
  int line = 0;
  std::string module;
  std::uint64_t offset = 0;     // Of the call, in the module's file.
  bool inlined = false;         // Into the next frame.
  bool python = false;          // Has no module or offset.
  bool passes_through = false;  // Passes allocations on for others; see is_pass_through.
  bool interpreter = false;     // Native code of the Python whose frames the stack has.
  std::string operation;        // See operation_of.
  ledger::Origin origin{};      // Of a Python frame.
  std::string imports;  // The top-level package, in the Python frame that begins its import.
};

// Innermost first. Stacks share their frames.
using Stack = std::vector<std::shared_ptr<const Frame>>;

}  // namespace memwatch::report
