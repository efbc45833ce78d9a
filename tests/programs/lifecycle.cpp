// The ways in which a process ends or has children. Each scenario first holds 3,000,000 bytes.
#include <pthread.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <thread>

#include "scenario.h"

namespace {

void* held;
OPAQUE void hold() { held = keep(malloc(3'000'000)); }
SCENARIO(in_child) { keep(malloc(70'000)); }
OPAQUE void in_parent() { keep(malloc(50'000)); }

SCENARIO(by_return) { std::printf("buffered output\n"); }
SCENARIO(by_exit) { std::exit(7); }
SCENARIO(by_posix_exit) { _exit(7); }
SCENARIO(by_c_exit) { std::_Exit(7); }
SCENARIO(by_quick_exit) { std::quick_exit(7); }
SCENARIO(by_exit_in_thread) { std::jthread(by_exit).join(); }
SCENARIO(by_last_thread) { pthread_exit(nullptr); }
SCENARIO(by_exit_in_handler) {
  std::signal(SIGTERM, [](int) { _exit(7); });
  std::raise(SIGTERM);
}
SCENARIO(by_exit_at_exit) {
  std::atexit(by_posix_exit);
  std::exit(1);
}
SCENARIO(by_closing_everything) {
  close_every_descriptor();
  std::exit(7);
}
SCENARIO(by_abort) { std::abort(); }
SCENARIO(by_signal) { std::raise(static_cast<int>(number_argument())); }

SCENARIO(by_exit_while_threads_allocate) {
  for (int index = 0; index < 4; ++index) {
    std::thread([] {
      for (;;) free(keep(malloc(100)));
    }).detach();
  }
  usleep(5000);
  std::exit(7);
}

SCENARIO(freed_by_destructor) {
  static const struct Owner {
    ~Owner() { free(held); }
  } owner;
}

void expect_success(pid_t child) {
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

void use_child(pid_t child) {
  if (child == 0) {
    free(held);
    in_child();
    _exit(0);
  }
  expect_success(child);
  in_parent();
}
SCENARIO(forked) { use_child(fork()); }
SCENARIO(cloned) { use_child(static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))); }

SCENARIO(vforked) {
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) _exit(0);
  expect_success(child);
  in_parent();
}

SCENARIO(spawned) {
  std::array<char*, 3> words = {program_invocation_name, const_cast<char*>("in_child"), nullptr};
  pid_t child = 0;
  EXPECT(posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) == 0);
  expect_success(child);
  in_parent();
}

SCENARIO(replaced) { execl(program_invocation_name, program_invocation_name, "in_child", nullptr); }

SCENARIO(forks_while_threads_allocate) {
  std::atomic<bool> done = false;
  const auto churn = [&] {
    while (!done) std::jthread([] { free(keep(malloc(100))); }).join();
  };
  const std::jthread first(churn);
  const std::jthread second(churn);
  for (int round = 0; round < 50; ++round) forked();
  done = true;
}

SCENARIO(has_no_children) { EXPECT(waitpid(-1, nullptr, WNOHANG | __WALL) < 0 && errno == ECHILD); }

}  // namespace

int main(int count, char** arguments) {
  hold();
  return run_scenario(count, arguments);
}
