// What the test programs share. Tests find a line by the `// line: NAME` comment at its end.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

// A function that keeps its own frame and name, however hard the compiler tries.
#if __has_cpp_attribute(gnu::noipa)
#define OPAQUE [[gnu::noipa]]
#else
#define OPAQUE [[gnu::noinline]]
#endif

#define EXPECT(condition) expect((condition), #condition, __LINE__)

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;
// More than any machine has, and what torch.empty(10**15) asks for.
constexpr std::size_t kImpossible = 4'000'000'000'000'000;

// Stops the compiler from folding a value, removing the call that made it, or making that a jump.
template <class Value>
[[gnu::always_inline]] inline Value keep(Value value) {
  asm volatile("" : "+r"(value) : : "memory");
  return value;
}

// closefrom is newer than the oldest glibc that these programs are built for.
inline void close_every_descriptor() {
  for (int descriptor = 0; descriptor < 4096; ++descriptor) close(descriptor);
}

inline void expect(bool holds, const char* condition, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: expected %s\n", line, condition);
  std::_Exit(99);
}

struct Scenario {
  std::string_view name;
  void (*run)();
};
#define SCENARIO(function) \
  Scenario { #function, function }

// What follows the scenario's name on the command line.
inline const char* argument = "";
inline std::size_t number_argument() { return std::strtoull(argument, nullptr, 10); }

inline int run_scenario(int count, char** arguments, std::initializer_list<Scenario> scenarios) {
  if (count > 2) argument = arguments[2];
  for (const Scenario& scenario : scenarios) {
    if (count < 2 || scenario.name != arguments[1]) continue;
    scenario.run();
    return 0;
  }
  std::fputs("no such scenario\n", stderr);
  return 98;
}
