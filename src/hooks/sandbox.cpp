// prctl and syscall, through which a program puts a seccomp filter on itself.
#include "base/sandbox.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdarg>
#include <optional>

#include "hooks/hook.h"
#include "hooks/next_allocator.h"
#include "record/process.h"
#include "run/environment.h"

namespace memwatch::hooks {
namespace {

using sys::Arguments;
using Code = std::span<const sock_filter>;

constinit Next<int(int, long, long, long, long)> next_prctl("prctl");
constinit Next<long(long, long, long, long, long, long, long)> next_syscall("syscall");

// Strict mode leaves only read, write and exit, which memwatch can do without.
constexpr std::array<sock_filter, 1> kStrictMode = {{{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL}}};

std::optional<Code> filter_at(long address) {
  // libseccomp tests for features with a null pointer. An earlier filter may forbid a real check.
  const auto* program = reinterpret_cast<const sock_fprog*>(address);
  if (program == nullptr || program->filter == nullptr) return std::nullopt;
  return Code(program->filter, program->len);
}

std::optional<Code> filter_in(long number, const Arguments& arguments) {
  const auto first = static_cast<int>(arguments[0]);
  const auto second = static_cast<int>(arguments[1]);
  const bool by_prctl = number == SYS_prctl && first == PR_SET_SECCOMP;
  const bool by_seccomp = number == SYS_seccomp;
  if (by_prctl ? second == SECCOMP_MODE_STRICT : by_seccomp && first == SECCOMP_SET_MODE_STRICT) {
    return kStrictMode;
  }
  if (by_prctl ? second == SECCOMP_MODE_FILTER : by_seccomp && first == SECCOMP_SET_MODE_FILTER) {
    return filter_at(arguments[2]);
  }
  return std::nullopt;
}

long install(Code code, const auto& call) {
  // The library starts first, since the filter might forbid what starting takes.
  record::ensure_started();
  if (record::inherited.switched_off) return call();
  sys::Filter* filter = sys::note_filter(code);
  const long result = call();
  if (result < 0) {
    sys::forget_filter(filter);
    return result;
  }
  if (sys::would_kill_for(sys::kWatcherControlCalls)) run::let_descendants_only_join();
  if (sys::would_kill_for(sys::kMemberCalls)) run::keep_descendants_out();
  if (record::ensure_started()) record::note_sandbox();
  return result;
}

Arguments take(va_list rest) {
  Arguments arguments{};
  for (long& argument : arguments) argument = va_arg(rest, long);
  return arguments;
}

}  // namespace

extern "C" {

MEMWATCH_EXPORT int prctl(int option, ...) noexcept {
  va_list rest;
  va_start(rest, option);
  const Arguments given = take(rest);
  va_end(rest);
  const auto call = [&] { return next_prctl(option, given[0], given[1], given[2], given[3]); };
  const auto code = filter_in(SYS_prctl, {option, given[0], given[1]});
  return code ? static_cast<int>(install(*code, call)) : call();
}

// The call may move the thread pointer, and with it the stack protector's value.
[[gnu::no_stack_protector]] MEMWATCH_EXPORT long syscall(long number, ...) noexcept {
  va_list rest;
  va_start(rest, number);
  const Arguments given = take(rest);
  va_end(rest);
  const auto call = [&] {
    return next_syscall(number, given[0], given[1], given[2], given[3], given[4], given[5]);
  };
  const auto code = filter_in(number, given);
  return code ? install(*code, call) : call();
}

}  // extern "C"

}  // namespace memwatch::hooks
