// Walks the calling thread's stack by cached rules. Never faults: a doubtful frame ends the walk.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/options.h"
#include "capture/modules.h"
#include "capture/rule_cache.h"
#include "ledger/layout.h"

namespace memwatch::capture {

// What walkers share. Both parts describe the address space, so they survive fork.
struct CodeMap {
  Modules modules;
  RuleCache rules;
};

// One word that a walk read: its distance from the hook's frame, and its value.
class StackRead {
 public:
  static constexpr unsigned kIndexBits = 16;

  StackRead() = default;
  StackRead(std::size_t index, std::uintptr_t value) : bits_(value << kIndexBits | index) {}

  static bool fits(std::size_t index, std::uintptr_t value) {
    return index >> kIndexBits == 0 && value >> (64 - kIndexBits) == 0;
  }

  [[nodiscard]] bool holds(const std::uintptr_t* hook_frame) const {
    return hook_frame[static_cast<std::uint16_t>(bits_)] == bits_ >> kIndexBits;
  }

 private:
  std::uint64_t bits_;
};

struct Walk {
  ledger::Stack stack;
  std::span<const std::uintptr_t> bottoms;  // Each frame's stack pointer.
  // Every read, in order. They alone decide the stack. Empty if the walk cannot be described so.
  std::span<const StackRead> reads;
};

// One per thread. A result is valid until the next walk.
class StackWalker {
 public:
  // Starts at the caller of the function whose frame address is `hook_frame`.
  Walk walk(CodeMap& code, const void* hook_frame, std::size_t depth);

 private:
  class Cursor;

  bool is_readable(std::uintptr_t address);

  std::array<std::uintptr_t, 128> readable_pages_;
  std::array<ledger::Frame, kMaxDepth> frames_;
  std::array<std::uintptr_t, kMaxDepth> bottoms_;
  std::array<StackRead, 5 * kMaxDepth> reads_;  // No step reads more than five words.
};

}  // namespace memwatch::capture
