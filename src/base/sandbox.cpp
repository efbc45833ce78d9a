#include "base/sandbox.h"

#include <linux/seccomp.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "arch/kernel.h"
#include "base/system.h"

namespace memwatch::sys {

struct Filter {
  Filter* earlier;
  std::atomic<std::size_t> size;  // 0 once forgotten. Never unmapped: a thread may be running it.
  std::array<sock_filter, BPF_MAXINSNS> code;
};

namespace {

// SECCOMP_RET_USER_NOTIF, which the headers of Linux 4.18 lack.
constexpr std::uint32_t kAskSupervisor = 0x7fc00000;

using Word = std::uint32_t;

// The release exchange in note_filter pairs with the acquire load in filter_result, so that no
// thread runs a half-copied filter. The other atomics here publish nothing.
constinit std::atomic<Filter*> latest{nullptr};
// Filters that there was no memory to copy, and that might forbid anything.
constinit std::atomic<int> unknown_filters{0};

Word calculate(unsigned operation, Word left, Word right) {
  switch (operation) {
    case BPF_ADD: return left + right;
    case BPF_SUB: return left - right;
    case BPF_MUL: return left * right;
    case BPF_DIV: return right == 0 ? 0 : left / right;
    case BPF_OR: return left | right;
    case BPF_AND: return left & right;
    case BPF_XOR: return left ^ right;
    case BPF_LSH: return left << right % 32;
    case BPF_RSH: return left >> right % 32;
    default: return -left;
  }
}

bool holds(unsigned comparison, Word left, Word right) {
  switch (comparison) {
    case BPF_JEQ: return left == right;
    case BPF_JGT: return left > right;
    case BPF_JGE: return left >= right;
    default: return (left & right) != 0;
  }
}

// The kernel has yet to check the code, so no index in it is trusted. Jumps only go forwards.
Word run(std::span<const sock_filter> code, const seccomp_data& call) {
  std::array<Word, sizeof call / sizeof(Word)> input{};
  std::memcpy(input.data(), &call, sizeof call);
  std::array<Word, BPF_MEMWORDS> memory{};
  Word accumulator = 0;
  Word index = 0;
  for (std::size_t next = 0; next < code.size();) {
    const auto [kind, if_true, if_false, constant] = code[next++];
    Word& cell = memory[constant % memory.size()];
    const Word operand = BPF_SRC(kind) == BPF_X ? index : constant;
    const Word loaded = BPF_MODE(kind) == BPF_ABS   ? input[constant / sizeof(Word) % input.size()]
                        : BPF_MODE(kind) == BPF_MEM ? cell
                        : BPF_MODE(kind) == BPF_LEN ? Word{sizeof call}
                                                    : constant;
    switch (BPF_CLASS(kind)) {
      case BPF_LD: accumulator = loaded; break;
      case BPF_LDX: index = loaded; break;
      case BPF_ST: cell = accumulator; break;
      case BPF_STX: cell = index; break;
      case BPF_ALU: accumulator = calculate(BPF_OP(kind), accumulator, operand); break;
      case BPF_JMP:
        next += BPF_OP(kind) == BPF_JA                      ? constant
                : holds(BPF_OP(kind), accumulator, operand) ? if_true
                                                            : if_false;
        break;
      case BPF_RET: return BPF_RVAL(kind) == BPF_A ? accumulator : constant;
      default: index = accumulator = BPF_MISCOP(kind) == BPF_TAX ? accumulator : index;
    }
  }
  return SECCOMP_RET_ALLOW;
}

FilterResult result_of(Word result) {
  switch (result & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW:
    case SECCOMP_RET_LOG: return FilterResult::kAllowed;
    case SECCOMP_RET_ERRNO:
    case SECCOMP_RET_TRACE:
    case kAskSupervisor: return FilterResult::kRefused;
    default: return FilterResult::kFatal;
  }
}

}  // namespace

Filter* note_filter(std::span<const sock_filter> code) {
  auto* filter = reinterpret_cast<Filter*>(map_private(sizeof(Filter)));
  if (filter == nullptr) {
    unknown_filters.fetch_add(1);
    return nullptr;
  }
  filter->size = std::min(code.size(), filter->code.size());
  std::copy_n(code.begin(), filter->size.load(), filter->code.begin());
  while (!latest.compare_exchange_weak(filter->earlier, filter, std::memory_order_release)) {
  }
  return filter;
}

void forget_filter(Filter* filter) {
  if (filter == nullptr) {
    unknown_filters.fetch_sub(1);
  } else {
    filter->size = 0;
  }
}

FilterResult filter_result(long number, const Arguments& arguments) {
  FilterResult worst = unknown_filters.load() == 0 ? FilterResult::kAllowed : FilterResult::kFatal;
  for (const Filter* filter = latest.load(std::memory_order_acquire); filter != nullptr;
       filter = filter->earlier) {
    seccomp_data call{static_cast<int>(number), arch::kAuditArchitecture, 0, {}};
    std::ranges::copy(arguments, call.args);
    worst = std::max(worst, result_of(run({filter->code.data(), filter->size.load()}, call)));
  }
  return worst;
}

}  // namespace memwatch::sys
