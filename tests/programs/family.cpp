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

[[gnu::noipa]] void* in_parent(std::size_t bytes) { return kept(std::malloc(bytes)); }
[[gnu::noipa]] void* in_child(std::size_t bytes) { return kept(std::malloc(bytes)); }

pid_t forked(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  work();
  _exit(0);
}

void expect_exit(pid_t child) {
  int status = -1;
  require(waitpid(child, &status, 0) == child && status == 0, "the child exits 0");
}

void allocate(std::size_t mebibytes) { in_child(mebibytes * kMiB); }

void in_turn(std::size_t mebibytes) {
  waitpid(forked([&] {
            allocate(mebibytes);
            raise(SIGKILL);
          }),
          nullptr, 0);
  expect_exit(forked([&] { allocate(mebibytes); }));
}

void together(std::size_t mebibytes) {
  expect_exit(forked([&] {
    allocate(mebibytes);
    expect_exit(forked([&] { allocate(mebibytes); }));
  }));
}

void inherit(std::size_t mebibytes) {
  void* block = in_parent(mebibytes * kMiB);
  expect_exit(forked([&] {
    std::free(block);
    allocate(2);
  }));
}

// Ten children of 3 MiB, one after another.
void every_start(std::size_t /*unused*/) {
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
  require(posix_spawn(&child, kSelf, nullptr, nullptr, list, environ) == 0, "posix_spawn");
  expect_exit(child);
  require(posix_spawnp(nullptr, kSelf, nullptr, nullptr, list, environ) == 0, "posix_spawnp");
  require(wait(nullptr) > 0, "wait");
}

void failed_exec(std::size_t mebibytes) {
  in_parent(mebibytes * kMiB);
  require(execl("/nonexistent", "nothing", nullptr) == -1 && errno == ENOENT,
          "exec fails with ENOENT");
  expect_exit(forked([&] { allocate(mebibytes); }));
}

// Five children that SIGKILL ends.
void every_wait(std::size_t /*unused*/) {
  const auto victim = [] {
    return forked([] {
      if (malloc(2 << 20) != nullptr) raise(SIGKILL);
    });
  };
  int status = 0;
  const auto check = [&](pid_t child, pid_t collected) {
    require(
        child == collected && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && errno == EDOM,
        "wait sees the kill");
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
  require(waitid(P_PID, child, &info, WEXITED) == 0 && info.si_status == SIGKILL, "waitid");
  require(wait(nullptr) == -1 && errno == ECHILD, "no other child is visible");
}

// The thread would end the process if it were still running 50 ms after the last destructor.
void exit_beside_thread(std::size_t /*unused*/) {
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

void exit_before_timer(std::size_t /*unused*/) { ualarm(50'000, 0); }

void spawn_and_leave(std::size_t /*unused*/) {
  const std::array<const char*, 4> words = {"family", "allocate", "3", nullptr};
  require(posix_spawn(nullptr, kSelf, nullptr, nullptr, const_cast<char* const*>(words.data()),
                      environ) == 0,
          "posix_spawn");
}

void become_daemon(std::size_t mebibytes) {
  require(daemon(1, 0) == 0, "daemon");
  allocate(mebibytes);
}

// Prints how many SIGINTs arrive.
void count_interrupts(std::size_t /*unused*/) {
  static std::atomic<int> count{0};
  signal(SIGINT, [](int /*number*/) { ++count; });
  kill(0, SIGINT);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  std::printf("%d\n", count.load());
}

// The daemon lives until the file "stop" exists.
void start_daemon(std::size_t /*unused*/) {
  std::array<int, 2> ready{};
  require(pipe(ready.data()) == 0, "pipe");
  forked([&] {
    setsid();
    for (const int descriptor : {0, 1, 2, ready[1]}) close(descriptor);
    for (int tries = 0; tries < 3000 && access("stop", F_OK) != 0; ++tries) usleep(10'000);
    allocate(5);
  });
  close(ready[1]);
  char nothing = 0;
  require(read(ready[0], &nothing, 1) == 0, "the daemon has let go");
}

}  // namespace

int main(int count, char** arguments) {
  return run_scenario(count, arguments,
                      {{"allocate", allocate},
                       {"in_turn", in_turn},
                       {"together", together},
                       {"inherit", inherit},
                       {"every_start", every_start},
                       {"failed_exec", failed_exec},
                       {"every_wait", every_wait},
                       {"exit_before_timer", exit_before_timer},
                       {"spawn_and_leave", spawn_and_leave},
                       {"become_daemon", become_daemon},
                       {"count_interrupts", count_interrupts},
                       {"exit_beside_thread", exit_beside_thread},
                       {"start_daemon", start_daemon}});
}
