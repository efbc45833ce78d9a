// How to get from one return address to the caller's frame, in eight bytes.
#pragma once

#include <cstdint>

#include "ledger/layout.h"

namespace memwatch::unwind {

// The frame's top (DWARF's CFA) is the caller's stack pointer. See arch::return_address_slot.
struct UnwindRule {
  enum Kind : std::uint8_t {
    kNone,
    kFromStack,     // top = stack pointer + offset
    kFromFrame,     // top = frame pointer + offset
    kFromBase,      // top = base register + offset; Intel's compiler, on a realigned stack
    kThroughFrame,  // top = *(frame pointer + offset); gcc, on a realigned stack
    kSignal,        // The stack holds the interrupted registers.
    kLast,          // The outermost frame, or one with no usable unwind data.
  };

  // Where the caller's value of a register is. Other values count words below the top.
  static constexpr std::uint8_t kUnchanged = 0;
  static constexpr std::uint8_t kAtFramePointer = 62;
  static constexpr std::uint8_t kLost = 63;

  std::int32_t offset;
  ledger::ModuleId module;
  std::uint16_t kind : 4;
  std::uint16_t frame_slot : 6;
  std::uint16_t base_slot : 6;
};
static_assert(sizeof(UnwindRule) == sizeof(std::uint64_t));

}  // namespace memwatch::unwind
