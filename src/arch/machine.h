// The processor's sizes and ELF numbers. Everything that depends on the processor is in this
// folder. Only x86-64 is supported.
#pragma once

#include <elf.h>

#include <array>
#include <cstddef>
#include <cstdint>

#if !defined(__x86_64__) || !defined(__linux__)
#error "memwatch supports Linux on x86-64"
#endif

namespace memwatch::arch {

// The kernel's page: the unit of mappings, protection and residency. A ledger has its own.
inline constexpr unsigned kPageBits = 12;
inline constexpr std::size_t kPageSize = std::size_t{1} << kPageBits;
inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::size_t kWord = 8;
// The kernel hands out no higher address unless a mapping asks for one.
inline constexpr unsigned kAddressBits = 47;

inline constexpr std::uint16_t kElfMachine = EM_X86_64;
// The relocations that put a symbol's address in a word, other than to call it.
inline constexpr std::array<std::uint64_t, 2> kAddressRelocations = {R_X86_64_64,
                                                                     R_X86_64_GLOB_DAT};

}  // namespace memwatch::arch
