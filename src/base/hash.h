#pragma once

#include <bit>
#include <cstdint>

namespace memwatch {

// 2^64 divided by the golden ratio. Multiplying by it mixes every bit into the high ones.
inline constexpr std::uint64_t kHashMultiplier = 0x9E3779B97F4A7C15;

constexpr std::uint64_t hash_step(std::uint64_t hash, std::uint64_t word) {
  return (std::rotl(hash, 26) ^ word) * kHashMultiplier;
}

}  // namespace memwatch
