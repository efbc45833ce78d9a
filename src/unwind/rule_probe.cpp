#include "unwind/rule_probe.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstring>

#include "base/system.h"
#include "base/units.h"
#include "unwind/confined_libunwind.h"

namespace memwatch::unwind {
namespace {

using arch::kBaseRegister;
using arch::kFrameRegister;
using arch::kStackRegister;
using arch::kWord;

// libunwind copies its state onto the stack for each early return in a function, about 600 bytes
// each, so it cannot run on a thread's or a fiber's own stack.
constexpr std::size_t kProbeStackBytes = 1536 * kKiB;

// A made-up stack. Word i of both halves holds the address of word i of the mirror, so a value that
// libunwind loads tells where it came from, and following it is safe.
class FakeStack {
 public:
  static constexpr std::size_t kWords = 1024;
  // Word indexes. The pointer registers are far enough apart to tell which one a result follows.
  static constexpr std::size_t kLowStack = 16;
  static constexpr std::size_t kTop = 560;
  static constexpr std::size_t kFrame = 672;
  static constexpr std::size_t kBase = 800;
  static constexpr std::size_t kOthers = 928;
  static constexpr std::int64_t kReach = 60 * kWord;

  void fill() {
    for (std::size_t index = 0; index < kWords; ++index) {
      words_[index] = mirror_[index] = loaded_from(address(index));
    }
  }

  [[nodiscard]] std::uintptr_t address(std::size_t index) const {
    return reinterpret_cast<std::uintptr_t>(&words_[index]);
  }
  [[nodiscard]] static std::uintptr_t loaded_from(std::uintptr_t address) {
    return address + sizeof words_;
  }

  [[nodiscard]] Registers registers(std::uintptr_t stack_pointer) const {
    Registers made_up{};
    made_up.general.fill(address(kOthers));
    made_up.general[kFrameRegister] = address(kFrame);
    made_up.general[kBaseRegister] = address(kBase);
    made_up.general[kStackRegister] = stack_pointer;
    return made_up;
  }

 private:
  std::array<std::uintptr_t, kWords> words_;
  std::array<std::uintptr_t, kWords> mirror_;
};

// The stack comes first, so that a register saved far down in a big frame is read from it.
struct alignas(arch::kPageSize) ProbeMemory {
  std::array<std::byte, kProbeStackBytes> stack;
  FakeStack fake_stack;
};

// Mapped, not static: the loader would kill a program whose `ulimit -d` has no room for it.
constinit ProbeMemory* probe_memory = nullptr;
// A lock: its acquire pairs with the last probe's release, so no two overlap on the stack.
constinit std::atomic<bool> shared_stack_is_busy{false};

FakeStack& fake_stack() { return probe_memory->fake_stack; }

std::int64_t distance(std::uintptr_t from, std::uintptr_t to) {
  return static_cast<std::int64_t>(to - from);
}

std::uint8_t slot_of(const Registers& caller, int number, std::size_t own_index) {
  const std::uintptr_t value = caller.general[number];
  if (value == fake_stack().address(own_index)) return UnwindRule::kUnchanged;
  const std::int64_t below =
      distance(value, FakeStack::loaded_from(caller.general[kStackRegister]));
  if (below > 0 && below < FakeStack::kReach) return static_cast<std::uint8_t>(below / kWord);
  const bool at_frame_pointer =
      value == FakeStack::loaded_from(fake_stack().address(FakeStack::kFrame));
  return at_frame_pointer ? UnwindRule::kAtFramePointer : UnwindRule::kLost;
}

// For a step that ended inside the fake stack.
UnwindRule rule_from(const Registers& caller, UnwindRule::Kind kind, std::int64_t offset) {
  const std::uintptr_t slot = arch::return_address_slot(caller.general[kStackRegister]);
  const bool through = kind == UnwindRule::kThroughFrame;
  UnwindRule rule{};
  rule.kind = caller.instruction == (through ? slot : FakeStack::loaded_from(slot))
                  ? kind
                  : UnwindRule::kLast;
  rule.offset = static_cast<std::int32_t>(offset);
  rule.frame_slot = slot_of(caller, kFrameRegister, FakeStack::kFrame);
  rule.base_slot = slot_of(caller, kBaseRegister, FakeStack::kBase);
  return rule;
}

UnwindRule derive(const Module& module, const ProbeRequest& request) {
  UnwindRule last{};
  last.kind = UnwindRule::kLast;

  // A call may be its function's last instruction, so look up the byte before the return address.
  // libunwind applies the unwind instructions that start below the address it is given.
  FrameDescription description;
  if (!description.find(module, request.return_address - (request.interrupted ? 0 : 1)))
    return last;

  // The first step finds the frame's size, so it needs the real stack. Near the stack's end the
  // frame fits in the fake stack, and the unwind data may be a neighbour's, as with makecontext.
  const bool has_room = sys::is_readable(request.stack_pointer + arch::kPageSize);
  const std::uintptr_t start =
      has_room ? request.stack_pointer : fake_stack().address(FakeStack::kLowStack);
  const auto first = description.step(fake_stack().registers(start));
  if (!first) return last;
  const std::uintptr_t top = first->general[kStackRegister];

  const std::uintptr_t frame = fake_stack().address(FakeStack::kFrame);
  for (const auto& [kind, origin] :
       {std::pair(UnwindRule::kFromFrame, frame),
        {UnwindRule::kFromBase, fake_stack().address(FakeStack::kBase)},
        {UnwindRule::kThroughFrame, FakeStack::loaded_from(frame)},
        {UnwindRule::kLast, fake_stack().address(FakeStack::kOthers)}}) {
    const std::int64_t offset = distance(origin, top);
    if (offset > -FakeStack::kReach && offset < FakeStack::kReach)
      return rule_from(*first, kind, offset);
  }

  // Hand-written code, which only a signal leaves on a stack, may keep its top in the frame.
  // That pointer could be followed only in a frame that fits the fake stack.
  const std::int64_t size = distance(start, top);
  const std::int64_t largest = request.interrupted ? FakeStack::kTop * kWord : INT32_MAX;
  if (size <= 0 || size > largest) return last;

  // The second step puts the top in the fake stack, to see where registers were saved.
  const auto second =
      description.step(fake_stack().registers(fake_stack().address(FakeStack::kTop) - size));
  if (!second || second->general[kStackRegister] != fake_stack().address(FakeStack::kTop))
    return last;
  return rule_from(*second, UnwindRule::kFromStack, size);
}

bool is_signal_return(const Module& module, std::uintptr_t address) {
  const auto& code = arch::kSignalReturnCode;
  return module.has_code_at(address, code.size()) &&
         std::memcmp(reinterpret_cast<const void*>(address), code.data(), code.size()) == 0;
}

struct Probe {
  Modules& modules;
  const ProbeRequest& request;
  UnwindRule rule;

  static void run(void* argument) {
    auto& [modules, request, rule] = *static_cast<Probe*>(argument);
    const ModuleId id = modules.find(request.return_address - 1);
    if (id == ledger::kNoModule) return;
    if (is_signal_return(modules.get(id), request.return_address)) {
      rule.kind = UnwindRule::kSignal;
    } else {
      rule = derive(modules.get(id), request);
    }
    rule.module = id;
  }
};

}  // namespace

UnwindRule probe_rule(Modules& modules, const ProbeRequest& request) {
  if (probe_memory == nullptr) return {};
  // Signals are held back: a handler on the probe's stack would mislead runtimes that scan stacks.
  const sys::SignalsBlocked blocked;
  const sys::ErrnoKept errno_kept;
  Probe probe{modules, request, {}};
  // Probes take microseconds, so a short wait is cheaper than mapping a stack.
  for (int tries = 0; tries < 4; ++tries) {
    if (!shared_stack_is_busy.exchange(true, std::memory_order_acquire)) {
      arch::call_on_stack(&probe, Probe::run, probe_memory->stack.end());
      shared_stack_is_busy.store(false, std::memory_order_release);
      return probe.rule;
    }
    sys::call(SYS_sched_yield);
  }
  if (std::byte* stack = sys::map_private(kProbeStackBytes)) {
    arch::call_on_stack(&probe, Probe::run, stack + kProbeStackBytes);
    sys::unmap(stack, kProbeStackBytes);
  }
  return probe.rule;
}

void prepare_probes() {
  shared_stack_is_busy.store(false);
  if (probe_memory != nullptr) return;
  probe_memory = reinterpret_cast<ProbeMemory*>(sys::map_private(sizeof(ProbeMemory)));
  if (probe_memory != nullptr) fake_stack().fill();
}

}  // namespace memwatch::unwind
