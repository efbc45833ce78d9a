// What the test programs share. Tests find a line by the `// line: NAME` comment at its end.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

// A function that keeps its own frame and name, however hard the compiler tries.
#if __has_cpp_attribute(gnu::noipa)
#define OPAQUE [[gnu::noipa]]
#else
#define OPAQUE [[gnu::noinline]]
#endif

#define EXPECT(condition) expect((condition), #condition, __LINE__)
#define EXPECT_EQUAL(actual, expected) expect_equal((actual), (expected), #actual, __LINE__)
// For calls that return 0 on success.
#define CHECK(call) EXPECT_EQUAL(call, 0)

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

inline void expect_equal(long long actual, long long expected, const char* text, int line) {
  if (actual == expected) return;
  std::fprintf(stderr, "line %d: %s is %lld\n", line, text, actual);
  std::_Exit(99);
}

// What follows the scenario's name on the command line.
inline const char* argument = "";
inline std::size_t number_argument() { return std::strtoull(argument, nullptr, 10); }

// An intrusive list, since an allocation here would show in the figures that the tests expect.
struct Scenario {
  Scenario(const char* name, void (*run)()) : name(name), run(run) { last = this; }
  Scenario(const char* name, void (*run)(std::size_t)) : name(name), run_with_number(run) {
    last = this;
  }

  static inline const Scenario* last = nullptr;
  const Scenario* previous = last;
  std::string_view name;
  void (*run)() = nullptr;
  void (*run_with_number)(std::size_t) = nullptr;
};

// Defines a function that the command line can name. A parameter gets number_argument().
#define SCENARIO(function, ...)                                   \
  OPAQUE static void function(__VA_ARGS__);                       \
  static const Scenario function##_scenario(#function, function); \
  static void function(__VA_ARGS__)

// Runs each in turn, and returns the program's status.
inline int run_scenarios(std::span<char*> names) {
  for (const char* name : names) {
    const Scenario* scenario = Scenario::last;
    while (scenario != nullptr && scenario->name != name) scenario = scenario->previous;
    if (scenario == nullptr) {
      std::fprintf(stderr, "no such scenario: %s\n", name);
      return 98;
    }
    scenario->run != nullptr ? scenario->run() : scenario->run_with_number(number_argument());
  }
  return 0;
}

// For the command line PROGRAM SCENARIO [ARGUMENT].
inline int run_scenario(int count, char** arguments) {
  if (count > 2) argument = arguments[2];
  return count < 2 ? 98 : run_scenarios({arguments + 1, 1});
}
