// How this processor enters the kernel, and the kernel's types that differ between processors.
#pragma once

#include <linux/audit.h>

#include <array>
#include <cstdint>

#include "arch/machine.h"

namespace memwatch::arch {

// The processor, as a seccomp filter sees it.
inline constexpr std::uint32_t kAuditArchitecture = AUDIT_ARCH_X86_64;

// What rt_sigaction takes.
struct SignalAction {
  void (*handler)(int);
  unsigned long flags;
  void (*restorer)();
  std::uint64_t mask;

  // The kernel has no code of its own to return from a handler, so an action that glibc did not
  // install cannot be given one.
  [[nodiscard]] bool can_return() const { return restorer != nullptr; }
};

// Returns the result, or minus the error number. Leaves errno alone and is no cancellation point.
inline long system_call(long number, const std::array<long, 6>& arguments) {
  // Read first: without optimisation each access is a call, which may clobber the registers below.
  const long first = arguments[0], second = arguments[1], third = arguments[2];
  const long a4 = arguments[3], a5 = arguments[4], a6 = arguments[5];
  register long fourth asm("r10") = a4;
  register long fifth asm("r8") = a5;
  register long sixth asm("r9") = a6;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace memwatch::arch
