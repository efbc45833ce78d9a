#include "capture/stack_walker.h"

#include "base/system.h"
#include "capture/python/interpreter.h"
#include "capture/rule_probe.h"

namespace memwatch::capture {

using arch::kPageSize;
using arch::kWord;

// Tracks where saved registers are, and loads one only when a rule needs it. Code without frame
// pointers keeps data in them, which would make equal stacks look different.
class StackWalker::Cursor {
 public:
  Cursor(StackWalker& walker, std::uintptr_t hook_frame)
      : walker_(walker),
        hook_frame_(hook_frame),
        known_page_(hook_frame / kPageSize),
        stack_pointer_(hook_frame + arch::kCallerStackOffset),
        frame_slot_(hook_frame),
        return_address_(load(hook_frame + arch::kReturnAddressOffset)) {}

  [[nodiscard]] std::uintptr_t return_address() const { return return_address_; }

  [[nodiscard]] std::uintptr_t stack_pointer() const { return stack_pointer_; }

  [[nodiscard]] std::span<const StackRead> reads() const {
    return {walker_.reads_.data(), repeatable_ ? read_count_ : 0};
  }

  [[gnu::always_inline]] UnwindRule rule(CodeMap& code) {
    UnwindRule found = code.rules.find(return_address_);
    if (code.modules.is_loaded(found.module)) [[likely]] {
      return found;
    }
    found = probe_rule(code.modules, {return_address_, stack_pointer_, interrupted_});
    if (found.kind != UnwindRule::kNone) code.rules.insert(return_address_, found);
    python::look_for_interpreter(found.module);
    return found;
  }

  // False at the end of the stack.
  [[gnu::always_inline]] bool step(UnwindRule rule) {
    std::uintptr_t top = stack_pointer_ + rule.offset;
    if (rule.kind != UnwindRule::kFromStack) {
      switch (rule.kind) {
        case UnwindRule::kFromFrame:
        case UnwindRule::kThroughFrame: top = load(frame_slot_); break;
        case UnwindRule::kFromBase: top = load(base_slot_); break;
        case UnwindRule::kSignal: return step_over_signal();
        default: return false;
      }
      top += rule.offset;
      if (rule.kind == UnwindRule::kThroughFrame) top = top > stack_pointer_ ? load(top) : 0;
      if (top <= stack_pointer_ || top % kWord != 0) return false;
    }
    const std::uintptr_t own_frame_slot = frame_slot_;
    frame_slot_ = slot_after(rule.frame_slot, frame_slot_, top, own_frame_slot);
    base_slot_ = slot_after(rule.base_slot, base_slot_, top, own_frame_slot);
    stack_pointer_ = top;
    interrupted_ = false;
    return_address_ = load(top - kWord);
    return return_address_ != 0;
  }

 private:
  // 0 for an address that cannot be read.
  [[gnu::always_inline]] std::uintptr_t load(std::uintptr_t address) {
    if (address / kPageSize != known_page_) [[unlikely]] {
      if (!walker_.is_readable(address)) {
        repeatable_ &= address == 0;
        return 0;
      }
      known_page_ = address / kPageSize;
    }
    // Aligned, so that a junk address cannot straddle into the next page.
    address -= address % kWord;
    const std::uintptr_t value = *reinterpret_cast<const std::uintptr_t*>(address);
    const std::size_t index = (address - hook_frame_) / kWord;
    repeatable_ &= StackRead::fits(index, value);
    walker_.reads_[read_count_++] = {index, value};
    return value;
  }

  [[gnu::always_inline]] std::uintptr_t slot_after(std::uint8_t rule_slot, std::uintptr_t slot,
                                                   std::uintptr_t top,
                                                   std::uintptr_t own_frame_slot) {
    if (rule_slot >= UnwindRule::kAtFramePointer) [[unlikely]] {
      return rule_slot == UnwindRule::kLost ? 0 : load(own_frame_slot);
    }
    return rule_slot == UnwindRule::kUnchanged ? slot : top - rule_slot * kWord;
  }

  bool step_over_signal() {
    const std::uintptr_t context = stack_pointer_;
    const std::uintptr_t instruction = load(context + arch::kSignalInstructionSlot);
    stack_pointer_ = load(context + arch::kSignalStackSlot);
    frame_slot_ = context + arch::kSignalFrameSlot;
    base_slot_ = context + arch::kSignalBaseSlot;
    // Frames are looked up one byte back, as return addresses are.
    return_address_ = instruction + 1;
    interrupted_ = true;
    // After a stack overflow the stack pointer is in the guard page.
    return instruction != 0 && walker_.is_readable(stack_pointer_);
  }

  StackWalker& walker_;
  const std::uintptr_t hook_frame_;
  std::uintptr_t known_page_;
  std::size_t read_count_ = 0;
  bool repeatable_ = true;
  bool interrupted_ = false;
  std::uintptr_t stack_pointer_;
  std::uintptr_t frame_slot_;
  std::uintptr_t base_slot_ = 0;  // Unknown until some frame has saved it.
  std::uintptr_t return_address_;
};

Walk StackWalker::walk(CodeMap& code, const void* hook_frame, std::size_t depth) {
  Cursor cursor(*this, reinterpret_cast<std::uintptr_t>(hook_frame));
  std::size_t count = 0;
  for (;;) {
    const UnwindRule rule = cursor.rule(code);
    // Outside every module there is JIT code or junk, which would only multiply the sites.
    if (rule.kind == UnwindRule::kNone && count != 0) break;
    bottoms_[count] = cursor.stack_pointer();
    frames_[count++] = {rule.module, cursor.return_address()};
    if (count == depth || !cursor.step(rule)) break;
  }
  return {{frames_.data(), count}, {bottoms_.data(), count}, cursor.reads()};
}

bool StackWalker::is_readable(std::uintptr_t address) {
  const std::uintptr_t page = address / kPageSize;
  if (page == 0) return false;
  std::uintptr_t& remembered = readable_pages_[page % readable_pages_.size()];
  if (remembered != page && !sys::is_readable(page * kPageSize)) return false;
  remembered = page;
  return true;
}

}  // namespace memwatch::capture
