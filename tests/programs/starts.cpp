// Starts the program at $CHILD in one of libc's ways. An argument is a new root folder for it.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "scenario.h"

namespace {

char* const* words() {
  static const std::array<const char*, 2> kWords = {"child", nullptr};
  return const_cast<char* const*>(kWords.data());
}

const char* child() {
  if (*argument != '\0') EXPECT(chroot(argument) == 0 && chdir("/") == 0);
  const char* path = std::getenv("CHILD");
  EXPECT(path != nullptr);
  return path;
}

// Its folder is in PATH.
const char* child_name() { return std::strrchr(child(), '/') + 1; }

void expect_exit() {
  int status = -1;
  EXPECT(wait(&status) > 0);
  CHECK(status);
}

void in_fork(void (*exec)()) {
  if (fork() != 0) return expect_exit();
  exec();
  _exit(1);
}

SCENARIO(by_execve) {
  in_fork([] { execve(child(), words(), environ); });
}
SCENARIO(by_execvp) {
  in_fork([] { execvp(child_name(), words()); });
}
SCENARIO(by_execlp) {
  in_fork([] { execlp(child_name(), "child", nullptr); });
}
SCENARIO(by_fexecve) {
  in_fork([] { fexecve(open(child(), O_RDONLY), words(), environ); });
}

SCENARIO(by_vfork) {
  const char* path = child();
  const char* preload = std::getenv("LD_PRELOAD");
  if (vfork() == 0) {  // NOLINT(bugprone-unsafe-functions)
    execv(path, words());
    _exit(1);
  }
  expect_exit();
  EXPECT(std::getenv("LD_PRELOAD") == preload);
}

SCENARIO(by_posix_spawn) {
  CHECK(posix_spawn(nullptr, child(), nullptr, nullptr, words(), environ));
  expect_exit();
}

SCENARIO(by_posix_spawnp) {
  CHECK(posix_spawnp(nullptr, child_name(), nullptr, nullptr, words(), environ));
  expect_exit();
}

SCENARIO(by_system) { CHECK(system(child())); }
SCENARIO(by_popen) { CHECK(pclose(popen(child(), "w"))); }

SCENARIO(with_bad_pointers) {
  auto* const bad = keep(reinterpret_cast<char*>(8));
  const std::array<char*, 2> bad_entry = {bad, nullptr};
  EXPECT(execve(bad, words(), environ) < 0 && errno == EFAULT);
  EXPECT(execve(child(), words(), reinterpret_cast<char**>(bad)) < 0 && errno == EFAULT);
  EXPECT(execve(child(), words(), bad_entry.data()) < 0 && errno == EFAULT);
  in_fork([] { execve(child(), words(), nullptr); });
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
