// Ways of starting, ending and waiting for children. Big blocks are never touched.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <functional>
#include <thread>

#include "scenario.h"

namespace {

constexpr const char* kSelf = "/proc/self/exe";

OPAQUE void* in_parent(std::size_t bytes) { return keep(std::malloc(bytes)); }
OPAQUE void* in_child(std::size_t bytes) { return keep(std::malloc(bytes)); }

pid_t forked(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  work();
  _exit(0);
}

void expect_exit(pid_t child) {
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

SCENARIO(allocate, std::size_t mebibytes) { in_child(mebibytes * kMiB); }

SCENARIO(many_brief, std::size_t children) {
  for (int block = 0; block < 100'000; ++block) in_parent(40);
  // The watcher looks less often as a run gets older.
  sleep(2);
  for (; children != 0; --children) {
    expect_exit(forked([] { in_child(10); }));
    std::free(in_parent(2 * kMiB));
  }
}

SCENARIO(in_turn, std::size_t mebibytes) {
  waitpid(forked([&] {
            allocate(mebibytes);
            raise(SIGKILL);
          }),
          nullptr, 0);
  expect_exit(forked([&] { allocate(mebibytes); }));
}

SCENARIO(together, std::size_t mebibytes) {
  expect_exit(forked([&] {
    allocate(mebibytes);
    expect_exit(forked([&] { allocate(mebibytes); }));
  }));
}

SCENARIO(inherit, std::size_t mebibytes) {
  void* block = in_parent(mebibytes * kMiB);
  expect_exit(forked([&] {
    std::free(block);
    allocate(2);
  }));
}

// Ten children of 3 MiB, one after another.
SCENARIO(every_start) {
  const std::array<const char*, 4> words = {"family", "allocate", "3", nullptr};
  auto* const* list = const_cast<char* const*>(words.data());
  expect_exit(forked([&] { execv(kSelf, list); }));
  expect_exit(forked([&] { execve(kSelf, list, environ); }));
  expect_exit(forked([&] { execvp(kSelf, list); }));
  expect_exit(forked([&] { execvpe(kSelf, list, environ); }));
  expect_exit(forked([&] { execl(kSelf, "family", "allocate", "3", nullptr); }));
  expect_exit(forked([&] { execlp(kSelf, "family", "allocate", "3", nullptr); }));
  expect_exit(forked([&] { execle(kSelf, "family", "allocate", "3", nullptr, environ); }));
  pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) {
    execv("/nonexistent", list);
    execv(kSelf, list);
    _exit(1);
  }
  expect_exit(child);
  EXPECT(posix_spawn(&child, kSelf, nullptr, nullptr, list, environ) == 0);
  expect_exit(child);
  EXPECT(posix_spawnp(nullptr, kSelf, nullptr, nullptr, list, environ) == 0);
  EXPECT(wait(nullptr) > 0);
}

SCENARIO(failed_exec, std::size_t mebibytes) {
  in_parent(mebibytes * kMiB);
  EXPECT(execl("/nonexistent", "nothing", nullptr) == -1 && errno == ENOENT);
  expect_exit(forked([&] { allocate(mebibytes); }));
}

// Five children that SIGKILL ends.
SCENARIO(every_wait) {
  const auto victim = [] {
    return forked([] {
      if (malloc(2 << 20) != nullptr) raise(SIGKILL);
    });
  };
  int status = 0;
  const auto check = [&](pid_t child, pid_t collected) {
    EXPECT(child == collected && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL &&
           errno == EDOM);
    status = 0;
  };
  errno = EDOM;
  pid_t child = victim();
  check(child, wait(&status));
  child = victim();
  check(child, waitpid(child, &status, 0));
  child = victim();
  check(child, wait3(&status, 0, nullptr));
  child = victim();
  rusage usage{};
  check(child, wait4(child, &status, 0, &usage));
  siginfo_t info{};
  child = victim();
  EXPECT(waitid(P_PID, child, &info, WEXITED) == 0 && info.si_status == SIGKILL);
  EXPECT(wait(nullptr) == -1 && errno == ECHILD);
}

// The thread would end the process if it were still running 50 ms after the last destructor.
SCENARIO(exit_beside_thread) {
  static std::atomic<bool> destroyed{false};
  std::thread([] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (!destroyed) std::this_thread::sleep_for(std::chrono::microseconds(200));
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    std::abort();
  }).detach();
  std::atexit([] { destroyed = true; });
}

SCENARIO(exit_before_timer) { ualarm(50'000, 0); }

SCENARIO(spawn_and_leave) {
  const std::array<const char*, 4> words = {"family", "allocate", "3", nullptr};
  EXPECT(posix_spawn(nullptr, kSelf, nullptr, nullptr, const_cast<char* const*>(words.data()),
                     environ) == 0);
}

SCENARIO(become_daemon, std::size_t mebibytes) {
  EXPECT(daemon(1, 0) == 0);
  allocate(mebibytes);
}

// Prints how many SIGINTs arrive.
SCENARIO(count_interrupts) {
  static std::atomic<int> count{0};
  signal(SIGINT, [](int /*number*/) { ++count; });
  kill(0, SIGINT);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  std::printf("%d\n", count.load());
}

// The daemon lives until the file "stop" exists.
SCENARIO(start_daemon) {
  std::array<int, 2> ready{};
  EXPECT(pipe(ready.data()) == 0);
  forked([&] {
    setsid();
    for (const int descriptor : {0, 1, 2, ready[1]}) close(descriptor);
    for (int tries = 0; tries < 3000 && access("stop", F_OK) != 0; ++tries) usleep(10'000);
    allocate(5);
  });
  close(ready[1]);
  char nothing = 0;
  EXPECT(read(ready[0], &nothing, 1) == 0);
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
