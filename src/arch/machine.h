// Everything that depends on the processor. Only x86-64 is supported.
#pragma once

#include <sys/ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#if !defined(__x86_64__) || !defined(__linux__)
#error "memwatch supports Linux on x86-64"
#endif

namespace memwatch::arch {

inline constexpr std::size_t kPageSize = 4096;
inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::size_t kWord = 8;
// The kernel hands out no higher address unless a mapping asks for one.
inline constexpr unsigned kAddressBits = 47;

// A function's frame address points at its caller's frame pointer; the return address is next.
inline constexpr std::size_t kReturnAddressOffset = 8;
inline constexpr std::size_t kCallerStackOffset = 16;

// DWARF register numbers.
inline constexpr int kRegisterCount = 16;
inline constexpr int kBaseRegister = 3;   // rbx
inline constexpr int kFrameRegister = 6;  // rbp
inline constexpr int kStackRegister = 7;  // rsp

// Where a signal frame keeps the interrupted registers, from its stack pointer.
constexpr std::size_t signal_slot(int index) {
  return offsetof(ucontext_t, uc_mcontext.gregs) + index * kWord;
}
inline constexpr std::size_t kSignalInstructionSlot = signal_slot(REG_RIP);
inline constexpr std::size_t kSignalStackSlot = signal_slot(REG_RSP);
inline constexpr std::size_t kSignalFrameSlot = signal_slot(REG_RBP);
inline constexpr std::size_t kSignalBaseSlot = signal_slot(REG_RBX);

// mov $SYS_rt_sigreturn, %rax; syscall
inline constexpr std::array<unsigned char, 9> kSignalReturnCode = {0x48, 0xc7, 0xc0, 0x0f, 0x00,
                                                                   0x00, 0x00, 0x0f, 0x05};

// R_X86_64_64 and R_X86_64_GLOB_DAT.
inline constexpr std::array<std::uint64_t, 2> kAddressRelocations = {1, 6};

// AUDIT_ARCH_X86_64, as a seccomp filter sees it.
inline constexpr std::uint32_t kAuditArchitecture = 0xc000003e;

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

// Calls function(argument) with the stack pointer at `top`, which is 16-byte aligned.
[[gnu::naked, gnu::noinline]] inline void call_on_stack(void* /*argument*/,
                                                        void (* /*function*/)(void*),
                                                        void* /*top*/) {
  asm("push %rbp; mov %rsp, %rbp; mov %rdx, %rsp; call *%rsi; leave; ret");
}

}  // namespace memwatch::arch
