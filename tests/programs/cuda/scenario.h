// A program that runs the scenarios named on its command line.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>
#include <string_view>

constexpr std::size_t kMiB = 1 << 20;

#define EXPECT(actual, expected)                                                     \
  if (const long long value = (actual); value != static_cast<long long>(expected)) { \
    std::fprintf(stderr, "line %d: %s is %lld\n", __LINE__, #actual, value);         \
    std::exit(99);                                                                   \
  }
#define CHECK(call) EXPECT(call, 0)

inline std::map<std::string_view, void (*)()> scenarios;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SCENARIO(name)                                                     \
  [[gnu::noinline]] static void name();                                    \
  static const bool name##_listed = scenarios.emplace(#name, name).second; \
  static void name()

inline int run_scenarios(std::span<char*> names) {
  for (const char* name : names) scenarios.at(name)();
  return 0;
}
