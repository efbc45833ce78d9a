// Calls memwatch_mark, and is not linked with the library.
#include <memwatch/memwatch.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "scenario.h"

namespace {

void* hold(std::size_t bytes) { return keep(std::malloc(bytes)); }

void use(std::size_t bytes) { std::free(hold(bytes)); }

void mark_number(int number) {
  std::array<char, 32> name{};
  std::snprintf(name.data(), name.size(), "test %d", number);
  memwatch_mark(name.data());
}

SCENARIO(stages) {
  const int marked = memwatch_mark("load");
  void* data = hold(8 * kMiB);
  use(32 * kMiB);
  for (int step = 1; step <= 3; ++step) {
    memwatch_mark("step");
    use(step * kMiB);
    hold(1000);
  }
  memwatch_mark("small");
  use(123);
  memwatch_mark(nullptr);
  memwatch_mark("save");
  std::free(data);
  if (marked != 1) std::exit(3);
}

// Every test keeps a little, so the last has the highest peak but for the one that is heavy.
SCENARIO(many_tests) {
  for (int number = 0; number < 100'000; ++number) {
    mark_number(number);
    hold(100);
    if (number == 77'777) use(2 * kMiB);
    if (number == 5) use(kMiB);
  }
  memwatch_mark("end");
}

SCENARIO(threads_and_forks) {
  std::atomic<bool> done = false;
  std::vector<std::jthread> threads;
  for (int index = 0; index < 3; ++index) {
    threads.emplace_back([&] {
      for (int count = 0; count < 2000; ++count) memwatch_mark("counted");
      while (!done) memwatch_mark("busy");
    });
  }
  for (int index = 0; index < 10; ++index) {
    if (fork() == 0) {
      memwatch_mark("child");
      use(2 * kMiB);
      _exit(0);
    }
    wait(nullptr);
  }
  done = true;
}

SCENARIO(killed) {
  memwatch_mark("fine");
  memwatch_mark("fatal");
  hold(16 * kMiB);
  std::raise(SIGKILL);
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
