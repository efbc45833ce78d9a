// Derives the unwind rule of a return address, by asking libunwind to step over made-up registers.
#pragma once

#include <cstdint>

#include "unwind/modules.h"
#include "unwind/unwind_rule.h"

namespace memwatch::unwind {

struct ProbeRequest {
  std::uintptr_t return_address;
  std::uintptr_t stack_pointer;  // Of the frame that the address returns to.
  bool interrupted;              // The address is one past the instruction that a signal stopped.
};

// A rule of kind kNone when the address is in no module, or there is no memory to work in.
UnwindRule probe_rule(Modules& modules, const ProbeRequest& request);

// Call once before the first probe, and again in a forked child.
void prepare_probes();

}  // namespace memwatch::unwind
