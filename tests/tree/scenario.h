// Picks a test program's scenario by its first argument.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string_view>
#include <utility>

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

// Keeps an allocation from being optimised away, or made by a tail call.
inline void* kept(void* block) {
  asm volatile("" : : "r"(block) : "memory");
  return block;
}

inline void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(99);
}

// A scenario gets the second argument as a number, or 0.
using Scenario = void (*)(std::size_t);

inline int run_scenario(int count, char** arguments,
                        std::initializer_list<std::pair<std::string_view, Scenario>> scenarios) {
  for (const auto& [name, scenario] : scenarios) {
    if (count < 2 || name != arguments[1]) continue;
    scenario(count > 2 ? std::strtoull(arguments[2], nullptr, 10) : 0);
    return 0;
  }
  return 98;
}
