#pragma once

#include <bit>
#include <cstdint>

namespace memwatch {

// 2^64 divided by the golden ratio. Multiplying by it mixes every bit into the high ones.
inline constexpr std::uint64_t kHashMultiplier = 0x9E3779B97F4A7C15;

constexpr std::uint64_t hash_step(std::uint64_t hash, std::uint64_t word) {
  return (std::rotl(hash, 26) ^ word) * kHashMultiplier;
}

// Both halves of the product, so that every bit of each word reaches every bit of the result.
constexpr std::uint64_t mix(std::uint64_t one, std::uint64_t other) {
  const auto product =
      static_cast<__uint128_t>(one ^ kHashMultiplier) * (other ^ std::rotl(kHashMultiplier, 32));
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

}  // namespace memwatch
