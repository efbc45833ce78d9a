#include "unwind/stack_walker.h"

#include <algorithm>

#include "base/assertion.h"
#include "base/hash.h"
#include "base/system.h"
#include "unwind/rule_probe.h"

namespace memwatch::unwind {

using arch::kPageSize;
using arch::kWord;

// Tracks where saved registers are, and loads one only when a rule needs it. Code without frame
// pointers keeps data in them, which would make equal stacks look different.
class StackWalker::Cursor {
 public:
  Cursor(StackWalker& walker, Trace& trace, std::uintptr_t hook_frame)
      : walker_(walker),
        trace_(trace),
        hook_frame_(hook_frame),
        known_page_(hook_frame / kPageSize),
        stack_pointer_(hook_frame + arch::kCallerStackOffset),
        frame_slot_(hook_frame + arch::kSavedFrameOffset),
        return_address_(load(hook_frame + arch::kReturnAddressOffset)) {}

  [[nodiscard]] std::size_t frame_count() const { return frame_count_; }
  [[nodiscard]] std::uintptr_t stack_pointer() const { return stack_pointer_; }

  [[gnu::always_inline]] void note_frame(ModuleId module) {
    MEMWATCH_ASSERT(frame_count_ < kMaxDepth);
    trace_.frames[frame_count_] = {module, return_address_};
    trace_.bottoms[frame_count_] = stack_pointer_;
    trace_.reads_before[frame_count_] = static_cast<std::uint16_t>(read_count_);
    trace_.slots[frame_count_++] = {frame_slot_, base_slot_};
  }

  [[gnu::always_inline]] Walk finish() {
    trace_.hook_frame = hook_frame_;
    trace_.reusable_frames = repeatable_ && !met_signal_ && is_near() ? frame_count_ : 0;
    return {{trace_.frames.data(), frame_count_},
            {trace_.bottoms.data(), frame_count_},
            {trace_.reads.data(), repeatable_ ? read_count_ : 0}};
  }

  [[nodiscard, gnu::always_inline]] bool is_at(const Trace& other, std::size_t index) const {
    return other.bottoms[index] == stack_pointer_ &&
           other.frames[index].address() == return_address_ &&
           other.slots[index] == Trace::Slots{frame_slot_, base_slot_} && !met_signal_ && is_near();
  }

  // From a frame of the other trace that it is_at, moves outwards while that trace's reads hold, to
  // frame `last` at most. Returns the frame that it is then at.
  [[gnu::always_inline]] std::size_t follow(const Trace& other, std::size_t first,
                                            std::size_t last) {
    const auto* frame = reinterpret_cast<const std::uintptr_t*>(hook_frame_);
    const auto shift =
        static_cast<std::ptrdiff_t>(other.hook_frame - hook_frame_) / std::ptrdiff_t{kWord};
    const std::size_t start = other.reads_before[first];
    const std::size_t wanted = other.reads_before[last] - start;
    const StackRead* theirs = &other.reads[start];
    StackRead* ours = &trace_.reads[read_count_];
    std::size_t held = 0;
    for (; held < wanted; ++held) {
      const auto index = static_cast<std::uint16_t>(theirs[held].index + shift);
      const std::uintptr_t value = theirs[held].value;
      if (frame[index] != value) break;
      ours[held].value = value;
      ours[held].index = index;
    }
    while (other.reads_before[last] > start + held) --last;

    const std::size_t count = last - first;
    MEMWATCH_ASSERT(last >= first && frame_count_ + count < kMaxDepth);
    std::copy_n(&other.frames[first], count, &trace_.frames[frame_count_]);
    std::copy_n(&other.bottoms[first], count, &trace_.bottoms[frame_count_]);
    std::copy_n(&other.slots[first], count, &trace_.slots[frame_count_]);
    const std::uint16_t* __restrict from = &other.reads_before[first];
    std::uint16_t* __restrict to = &trace_.reads_before[frame_count_];
    for (std::size_t index = 0; index < count; ++index) {
      to[index] = static_cast<std::uint16_t>(from[index] + read_count_ - start);
    }
    frame_count_ += count;
    read_count_ += other.reads_before[last] - start;
    stack_pointer_ = other.bottoms[last];
    return_address_ = other.frames[last].address();
    frame_slot_ = other.slots[last].frame;
    base_slot_ = other.slots[last].base;
    return last;
  }

  [[gnu::always_inline]] UnwindRule rule(CodeMap& code) {
    if (walker_.caches_ == nullptr) return shared_rule(code);
    WalkCaches::RecentRule& recent =
        walker_.caches_
            ->recent_rules[return_address_ * kHashMultiplier >> (64 - WalkCaches::kRuleBits)];
    if (recent.address != return_address_ || !code.modules.is_loaded(recent.rule.module))
      recent = {return_address_, shared_rule(code)};
    return recent.rule;
  }

  [[gnu::always_inline]] UnwindRule shared_rule(CodeMap& code) {
    UnwindRule found = code.rules.find(return_address_);
    if (code.modules.is_loaded(found.module)) [[likely]] {
      return found;
    }
    found = probe_rule(code.modules, {return_address_, stack_pointer_, interrupted_});
    if (found.kind != UnwindRule::kNone) code.rules.insert(return_address_, found);
    if (code.on_new_rule != nullptr) code.on_new_rule(code.modules, found.module);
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
    return_address_ = load(arch::return_address_slot(top));
    return return_address_ != 0;
  }

 private:
  // When two walks are both this near their hooks, the reads of one fit the other.
  [[nodiscard]] bool is_near() const {
    return (all_indexes_ | (stack_pointer_ - hook_frame_) / kWord) < StackRead::kIndexLimit / 2;
  }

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
    repeatable_ &= index < StackRead::kIndexLimit && value >> arch::kAddressBits == 0;
    all_indexes_ |= index;
    MEMWATCH_ASSERT(read_count_ < trace_.reads.size());
    trace_.reads[read_count_++] = {value, static_cast<std::uint16_t>(index)};
    return value;
  }

  [[gnu::always_inline]] std::uintptr_t slot_after(std::uint8_t rule_slot, std::uintptr_t slot,
                                                   std::uintptr_t top,
                                                   std::uintptr_t own_frame_slot) {
    if (rule_slot >= UnwindRule::kAtFramePointer) [[unlikely]] {
      const std::uintptr_t frame = rule_slot == UnwindRule::kLost ? 0 : load(own_frame_slot);
      return frame < stack_pointer_ ? 0 : frame;
    }
    return rule_slot == UnwindRule::kUnchanged ? slot : top - rule_slot * kWord;
  }

  [[gnu::always_inline]] bool step_over_signal() {
    const std::uintptr_t context = stack_pointer_;
    const std::uintptr_t instruction = load(context + arch::kSignalInstructionSlot);
    stack_pointer_ = load(context + arch::kSignalStackSlot);
    frame_slot_ = context + arch::kSignalFrameSlot;
    base_slot_ = context + arch::kSignalBaseSlot;
    // Frames are looked up one byte back, as return addresses are.
    return_address_ = instruction + 1;
    interrupted_ = met_signal_ = true;
    // After a stack overflow the stack pointer is in the guard page.
    return instruction != 0 && walker_.is_readable(stack_pointer_);
  }

  StackWalker& walker_;
  Trace& trace_;
  const std::uintptr_t hook_frame_;
  std::uintptr_t known_page_;
  std::size_t frame_count_ = 0;
  std::size_t read_count_ = 0;
  std::size_t all_indexes_ = 0;
  bool repeatable_ = true;
  bool met_signal_ = false;
  bool interrupted_ = false;
  std::uintptr_t stack_pointer_;
  std::uintptr_t frame_slot_;
  std::uintptr_t base_slot_ = 0;  // Unknown until some frame has saved it.
  std::uintptr_t return_address_;
};

Walk StackWalker::walk(CodeMap& code, const void* hook_frame, std::size_t depth) {
  const bool has_last = caches_ != nullptr;
  std::swap(traces_[0], traces_[1]);
  const Trace& last = has_last ? *traces_[1] : own_;
  const std::size_t last_frames = has_last ? last.reusable_frames : 0;
  Cursor cursor(*this, has_last ? *traces_[0] : own_, reinterpret_cast<std::uintptr_t>(hook_frame));
  for (std::size_t level = 0;;) {
    while (level < last_frames && last.bottoms[level] < cursor.stack_pointer()) ++level;
    if (level < last_frames && cursor.is_at(last, level)) {
      const std::size_t room = depth - cursor.frame_count();
      level = cursor.follow(last, level, std::min(level + room, last_frames) - 1);
    }
    const UnwindRule rule = cursor.rule(code);
    // Outside every module there is JIT code or junk, which would only multiply the sites.
    if (rule.kind == UnwindRule::kNone && cursor.frame_count() != 0) break;
    cursor.note_frame(rule.module);
    if (cursor.frame_count() == depth || !cursor.step(rule)) break;
  }
  return cursor.finish();
}

bool StackWalker::is_readable(std::uintptr_t address) {
  const std::uintptr_t page = address / kPageSize;
  if (page == 0) return false;
  std::uintptr_t& remembered = readable_pages_[page % readable_pages_.size()];
  if (remembered != page && !sys::is_readable(page * kPageSize)) return false;
  remembered = page;
  return true;
}

}  // namespace memwatch::unwind
