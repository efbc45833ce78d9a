// Where the processor's calls and signals leave things on the stack.
#pragma once

#include <sys/ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "arch/machine.h"

// The frame address of the function that uses this, which makes that function keep a frame pointer.
#define MEMWATCH_FRAME_ADDRESS __builtin_frame_address(0)

// Defines the exported function `name`, of two arguments. It passes them to `router`, then jumps to
// the function that this returns, with the arguments and the stack as it found them.
#define MEMWATCH_DEFINE_TRAMPOLINE(name, router) \
  asm(".pushsection .text\n"                     \
      ".globl " #name                            \
      "\n"                                       \
      ".type " #name ", @function\n" #name       \
      ":\n"                                      \
      ".cfi_startproc\n"                         \
      "endbr64\n"                                \
      "sub $24, %rsp\n"                          \
      ".cfi_adjust_cfa_offset 24\n"              \
      "mov %rdi, (%rsp)\n"                       \
      "mov %rsi, 8(%rsp)\n"                      \
      "call " #router                            \
      "\n"                                       \
      "mov (%rsp), %rdi\n"                       \
      "mov 8(%rsp), %rsi\n"                      \
      "add $24, %rsp\n"                          \
      ".cfi_adjust_cfa_offset -24\n"             \
      "jmp *%rax\n"                              \
      ".cfi_endproc\n"                           \
      ".size " #name ", . - " #name              \
      "\n"                                       \
      ".popsection")

namespace memwatch::arch {

// From a frame address: the caller's frame pointer, the return address, and the caller's stack.
inline constexpr std::size_t kSavedFrameOffset = 0;
inline constexpr std::size_t kReturnAddressOffset = 8;
inline constexpr std::size_t kCallerStackOffset = 16;

[[gnu::always_inline]] inline std::uintptr_t return_address_in(const void* frame) {
  return static_cast<const std::uintptr_t*>(frame)[kReturnAddressOffset / kWord];
}

// Where any frame keeps its return address, given its top, which is the caller's stack pointer.
// The place is fixed, so an unwind rule has no field for it.
constexpr std::uintptr_t return_address_slot(std::uintptr_t top) { return top - kWord; }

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

// Calls function(argument) with the stack pointer at `top`, which is 16-byte aligned.
[[gnu::naked, gnu::noinline]] inline void call_on_stack(void* /*argument*/,
                                                        void (* /*function*/)(void*),
                                                        void* /*top*/) {
  asm("push %rbp; mov %rsp, %rbp; mov %rdx, %rsp; call *%rsi; leave; ret");
}

}  // namespace memwatch::arch
