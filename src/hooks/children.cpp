// exec, posix_spawn and wait: which programs should join the run, and how children ended.
#include <alloca.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdarg>

#include "hooks/hook.h"
#include "hooks/next_allocator.h"
#include "record/process.h"

namespace memwatch::hooks {
namespace {

using Words = char* const*;
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  Words, Words);

constinit Next<int(const char*, Words, Words)> next_execve("execve");
constinit Next<int(const char*, Words, Words)> next_execvpe("execvpe");
constinit Next<int(int, Words, Words)> next_fexecve("fexecve");
constinit Next<Spawn> next_posix_spawn("posix_spawn");
constinit Next<Spawn> next_posix_spawnp("posix_spawnp");
constinit Next<pid_t(pid_t, int*, int, rusage*)> next_wait4("wait4");
constinit Next<pid_t(pid_t, int*, int)> next_waitpid("waitpid");
constinit Next<int(idtype_t, id_t, siginfo_t*, int)> next_waitid("waitid");

// The kernel answers a bad pointer with EFAULT, so the hook must not fault on it.
std::string_view readable(const char* path) {
  return sys::is_readable(reinterpret_cast<std::uintptr_t>(path)) ? path : "a program";
}

int replace(const char* path, const auto& exec) {
  if (record::inherited.switched_off) return exec();
  record::before_exec(readable(path));
  const int result = exec();
  record::after_failed_exec();
  return result;
}

// The execl family. With `has_environment`, one more argument follows the null.
int replace_by_list(Next<int(const char*, Words, Words)>& exec, const char* path, const char* first,
                    va_list rest, bool has_environment) {
  std::size_t count = 1;
  va_list counter;
  va_copy(counter, rest);
  for (const char* word = first; word != nullptr; word = va_arg(counter, const char*)) ++count;
  va_end(counter);
  auto** words = static_cast<char**>(alloca(count * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (std::size_t index = 1; index < count; ++index) words[index] = va_arg(rest, char*);
  Words environment = has_environment ? va_arg(rest, Words) : environ;
  return replace(path, [&] { return exec(path, words, environment); });
}

template <class... Rest>
int spawn(Next<Spawn>& real, pid_t* pid, const char* path, Rest... rest) {
  pid_t own = 0;
  if (pid == nullptr) pid = &own;
  const int error = real(pid, path, rest...);
  if (error == 0) record::inherited.membership.announce_launch(*pid, path);
  return error;
}

// Tells the watcher of a child that a signal killed. One that exits says so itself.
pid_t collect(int* status, const auto& wait) {
  int own = 0;
  if (status == nullptr) status = &own;
  const pid_t pid = wait(status);
  if (pid > 0 && WIFSIGNALED(*status)) record::inherited.membership.report_end(pid, *status);
  return pid;
}

}  // namespace

#define MEMWATCH_DEFINE_EXECL(name, exec, has_environment)                        \
  MEMWATCH_EXPORT int name(const char* path, const char* first, ...) noexcept {   \
    va_list rest;                                                                 \
    va_start(rest, first);                                                        \
    const int result = replace_by_list(exec, path, first, rest, has_environment); \
    va_end(rest);                                                                 \
    return result;                                                                \
  }

extern "C" {

MEMWATCH_DEFINE_EXECL(execl, next_execve, false)
MEMWATCH_DEFINE_EXECL(execle, next_execve, true)
MEMWATCH_DEFINE_EXECL(execlp, next_execvpe, false)

MEMWATCH_EXPORT int execve(const char* path, Words words, Words environment) noexcept {
  return replace(path, [&] { return next_execve(path, words, environment); });
}

MEMWATCH_EXPORT int execv(const char* path, Words words) noexcept {
  return replace(path, [&] { return next_execve(path, words, environ); });
}

MEMWATCH_EXPORT int execvpe(const char* file, Words words, Words environment) noexcept {
  return replace(file, [&] { return next_execvpe(file, words, environment); });
}

MEMWATCH_EXPORT int execvp(const char* file, Words words) noexcept {
  return replace(file, [&] { return next_execvpe(file, words, environ); });
}

MEMWATCH_EXPORT int fexecve(int descriptor, Words words, Words environment) noexcept {
  return replace("a program run by fexecve",
                 [&] { return next_fexecve(descriptor, words, environment); });
}

MEMWATCH_EXPORT int posix_spawn(pid_t* pid, const char* path,
                                const posix_spawn_file_actions_t* actions,
                                const posix_spawnattr_t* attributes, Words words,
                                Words environment) {
  return spawn(next_posix_spawn, pid, path, actions, attributes, words, environment);
}

MEMWATCH_EXPORT int posix_spawnp(pid_t* pid, const char* file,
                                 const posix_spawn_file_actions_t* actions,
                                 const posix_spawnattr_t* attributes, Words words,
                                 Words environment) {
  return spawn(next_posix_spawnp, pid, file, actions, attributes, words, environment);
}

MEMWATCH_EXPORT pid_t wait(int* status) {
  return collect(status, [&](int* place) { return next_waitpid(-1, place, 0); });
}

MEMWATCH_EXPORT pid_t waitpid(pid_t pid, int* status, int options) {
  return collect(status, [&](int* place) { return next_waitpid(pid, place, options); });
}

MEMWATCH_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return collect(status, [&](int* place) { return next_wait4(-1, place, options, usage); });
}

MEMWATCH_EXPORT pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
  return collect(status, [&](int* place) { return next_wait4(pid, place, options, usage); });
}

MEMWATCH_EXPORT int waitid(idtype_t type, id_t id, siginfo_t* info, int options) {
  siginfo_t own{};
  if (info == nullptr) info = &own;
  const int result = next_waitid(type, id, info, options);
  if (result == 0 && info->si_pid > 0 &&
      (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)) {
    record::inherited.membership.report_end(info->si_pid, W_EXITCODE(0, info->si_status));
  }
  return result;
}

}  // extern "C"

}  // namespace memwatch::hooks
