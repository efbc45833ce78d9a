// exec, posix_spawn, system and wait: which programs should join the run, and how children ended.
#include <alloca.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "hooks/child_environment.h"
#include "hooks/hook.h"
#include "hooks/next_allocator.h"
#include "record/process.h"

namespace memwatch::hooks {
namespace {

using Exec = int(const char*, Words, Words);
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  Words, Words);

constinit Next<Exec> next_execve("execve");
constinit Next<Exec> next_execvpe("execvpe");
constinit Next<int(int, Words, Words)> next_fexecve("fexecve");
constinit Next<Spawn> next_posix_spawn("posix_spawn");
constinit Next<Spawn> next_posix_spawnp("posix_spawnp");
constinit Next<int(const char*)> next_system("system");
constinit Next<FILE*(const char*, const char*)> next_popen("popen");
constinit Next<pid_t(pid_t, int*, int, rusage*)> next_wait4("wait4");
constinit Next<pid_t(pid_t, int*, int)> next_waitpid("waitpid");
constinit Next<int(idtype_t, id_t, siginfo_t*, int)> next_waitid("waitid");

// The kernel answers a bad pointer with EFAULT, so the hook must not fault on it.
bool is_readable(const char* path) {
  return sys::is_readable(reinterpret_cast<std::uintptr_t>(path));
}

run::Program program_at(const char* path, bool searches) {
  if (!is_readable(path)) return {};
  return searches ? run::examine_command(path, environ) : run::examine_program(path);
}

// Calls `start` with the environment that the program should have.
int with_environment(const run::Program& program, Words given, const auto& start) {
  const ChildEnvironment child(program, given);
  // On the stack, since a vfork child would leave any other memory behind in its parent.
  return start(child.bytes() == 0 ? given : child.write(alloca(child.bytes())));
}

int replace(const char* name, const run::Program& program, Words environment, const auto& exec) {
  record::before_exec(is_readable(name) ? name : "a program");
  const int result = with_environment(program, environment, exec);
  record::after_failed_exec();
  return result;
}

int replace(Next<Exec>& exec, const char* path, Words words, Words environment) {
  if (record::inherited.switched_off) return exec(path, words, environment);
  return replace(path, program_at(path, &exec == &next_execvpe), environment,
                 [&](Words fitted) { return exec(path, words, fitted); });
}

// The execl family. With `has_environment`, one more argument follows the null.
int replace_by_list(Next<Exec>& exec, const char* path, const char* first, va_list rest,
                    bool has_environment) {
  std::size_t count = 1;
  va_list counter;
  va_copy(counter, rest);
  for (const char* word = first; word != nullptr; word = va_arg(counter, const char*)) ++count;
  va_end(counter);
  auto** words = static_cast<char**>(alloca(count * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (std::size_t index = 1; index < count; ++index) words[index] = va_arg(rest, char*);
  Words environment = has_environment ? va_arg(rest, Words) : environ;
  return replace(exec, path, words, environment);
}

int spawn(Next<Spawn>& real, pid_t* pid, const char* path,
          const posix_spawn_file_actions_t* actions, const posix_spawnattr_t* attributes,
          Words words, Words environment) {
  pid_t own = 0;
  if (pid == nullptr) pid = &own;
  const auto start = [&](Words fitted) {
    return real(pid, path, actions, attributes, words, fitted);
  };
  if (record::inherited.switched_off) return start(environment);
  const int error =
      with_environment(program_at(path, &real == &next_posix_spawnp), environment, start);
  if (error == 0) record::inherited.membership.announce_launch(*pid, path);
  return error;
}

// libc starts the shell past the hooks, with `environ`. A shell that cannot load the library means
// a new root folder or a new filter, which no later child would do better under.
void prepare_for_shell() {
  if (record::inherited.switched_off) return;
  const ChildEnvironment child(run::examine_program("/bin/sh"), environ);
  if (!child.drops_library()) return;
  if (std::byte* memory = sys::map_private(child.bytes()))
    environ = const_cast<char**>(child.write(memory));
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
  return replace(next_execve, path, words, environment);
}

MEMWATCH_EXPORT int execv(const char* path, Words words) noexcept {
  return replace(next_execve, path, words, environ);
}

MEMWATCH_EXPORT int execvpe(const char* file, Words words, Words environment) noexcept {
  return replace(next_execvpe, file, words, environment);
}

MEMWATCH_EXPORT int execvp(const char* file, Words words) noexcept {
  return replace(next_execvpe, file, words, environ);
}

MEMWATCH_EXPORT int fexecve(int descriptor, Words words, Words environment) noexcept {
  const auto exec = [&](Words fitted) { return next_fexecve(descriptor, words, fitted); };
  if (record::inherited.switched_off) return exec(environment);
  return replace("a program run by fexecve", run::examine_program(descriptor), environment, exec);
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

MEMWATCH_EXPORT int system(const char* command) {
  prepare_for_shell();
  return next_system(command);
}

MEMWATCH_EXPORT FILE* popen(const char* command, const char* mode) {
  prepare_for_shell();
  return next_popen(command, mode);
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
