// Starts short-lived children one after another, and prints the ns for each.
//   children spawned|forked COUNT
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>

#include "scenario.h"

namespace {

void time_children(pid_t (*start_child)()) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t left = number_argument(); left > 0; --left) {
    int status = -1;
    EXPECT(waitpid(start_child(), &status, 0) > 0 && status == 0);
  }
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  std::printf("%.1f ns each\n", took.count() / static_cast<double>(number_argument()));
}

void spawned() {
  time_children([] {
    std::array<char*, 2> words = {const_cast<char*>("/bin/true"), nullptr};
    pid_t child = 0;
    EXPECT(posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) == 0);
    return child;
  });
}

void forked() {
  time_children([] {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    return child;
  });
}

}  // namespace

int main(int count, char** arguments) {
  return run_scenario(count, arguments, {SCENARIO(spawned), SCENARIO(forked)});
}
