// Repeats a hooked call that is no allocation, and prints the ns for each.
//   calls spawned|forked|mapped|looked_up COUNT
#include <dlfcn.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "scenario.h"
#include "timed.h"

namespace {

void repeat(void (*step)()) {
  print_time_of_repeats(number_argument(), [&](std::size_t /*index*/) { step(); });
}

void wait_for(pid_t child) {
  int status = -1;
  EXPECT(waitpid(child, &status, 0) > 0 && status == 0);
}

SCENARIO(spawned) {
  repeat([] {
    std::array<char*, 2> words = {const_cast<char*>("/bin/true"), nullptr};
    pid_t child = 0;
    EXPECT(posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) == 0);
    wait_for(child);
  });
}

SCENARIO(forked) {
  repeat([] {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    wait_for(child);
  });
}

SCENARIO(mapped) {
  repeat([] {
    void* pages = mmap(nullptr, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(munmap(pages, kMiB) == 0);
  });
}

SCENARIO(looked_up) {
  repeat([] { EXPECT(dlsym(RTLD_DEFAULT, "cuserid") != nullptr); });
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
