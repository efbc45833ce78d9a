// Walks the calling thread's stack by cached rules. Never faults: a doubtful frame ends the walk.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "arch/frames.h"
#include "base/options.h"
#include "ledger/layout.h"
#include "unwind/modules.h"
#include "unwind/rule_cache.h"

namespace memwatch::unwind {

// What walkers share. It describes the address space, so it survives fork.
struct CodeMap {
  Modules modules;
  RuleCache rules;
  // If set, told the module of each return address that had no rule yet, which may be kNoModule.
  // That module is on the calling thread's stack, so it stays loaded during the call.
  void (*on_new_rule)(const Modules& modules, ModuleId module);
};

// One word that a walk read: its distance from the hook's frame, and its value. Packed, not shifted
// into one word, so that checking it takes three instructions.
struct [[gnu::packed]] StackRead {
  static constexpr std::size_t kIndexLimit = std::size_t{1} << 16;

  std::uintptr_t value;
  std::uint16_t index;
};

struct Walk {
  ledger::Stack stack;
  std::span<const std::uintptr_t> bottoms;  // Each frame's stack pointer.
  // Every read, in order. They alone decide the stack. Empty if the walk cannot be described so.
  std::span<const StackRead> reads;
};

// One per thread. A result is valid until the next walk.
//
// Successive stacks mostly differ in their inner frames. Once a walk is where the last one was, in
// the same state, it checks that one's reads instead of stepping, and copies as far as they hold.
class StackWalker {
 public:
  // All that a walk saw. It has one entry in each of the first four arrays for each frame.
  struct Trace {
    struct Slots {
      std::uintptr_t frame;
      std::uintptr_t base;
      bool operator==(const Slots&) const = default;
    };

    std::uintptr_t hook_frame;
    std::size_t reusable_frames;
    std::array<ledger::Frame, kMaxDepth> frames;
    std::array<std::uintptr_t, kMaxDepth> bottoms;
    std::array<std::uint16_t, kMaxDepth> reads_before;
    std::array<Slots, kMaxDepth> slots;          // Where the frame's registers were saved.
    std::array<StackRead, 5 * kMaxDepth> reads;  // No step reads more than five words.
  };

  // What a thread that walks often is given. Without it, every walk starts afresh.
  struct WalkCaches {
    struct RecentRule {
      std::uintptr_t address;
      UnwindRule rule;
    };
    static constexpr unsigned kRuleBits = 11;

    // Copies of rules, since the shared RuleCache is too sparse to stay in the processor's cache.
    std::array<RecentRule, std::size_t{1} << kRuleBits> recent_rules;
    Trace spare_trace;
  };

  // Starts at the caller of the function whose frame address is `hook_frame`.
  Walk walk(CodeMap& code, const void* hook_frame, std::size_t depth);

  void use_caches(WalkCaches* caches) {
    caches_ = caches;
    if (caches != nullptr) traces_ = {&own_, &caches->spare_trace};
  }

  // After a module has been unloaded.
  void forget() {
    if (caches_ != nullptr) traces_[0]->reusable_frames = 0;
  }

 private:
  class Cursor;

  bool is_readable(std::uintptr_t address);

  WalkCaches* caches_;
  std::array<Trace*, 2> traces_;  // The last walk's first.
  std::array<std::uintptr_t, 128> readable_pages_;
  Trace own_;
};

}  // namespace memwatch::unwind
