// The start of a process, its forks, and the ways in which it exits.
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "capture/process.h"
#include "hooks/hook.h"
#include "hooks/next_allocator.h"

namespace memwatch::hooks {
namespace {

constinit Next<void(int)> next_exit_now("_exit");
constinit Next<void(int)> next_quick_exit("quick_exit");
constinit std::atomic<int> quick_exit_status{0};

void after_exit_handlers(int status, void* /*unused*/) {
  // glibc's fcloseall is the flush that exit is about to do, and closes no descriptor. Doing it
  // now puts the program's last output before the summary.
  if (capture::is_own_process() && capture::lasting.membership.is_root()) fcloseall();
  capture::end_process(status);
}

void after_quick_exit_handlers() { capture::end_process(quick_exit_status.load()); }

// Handlers run last to first, and this comes before the one that runs every destructor.
[[gnu::constructor]] void on_load(int count, char** arguments) {
  const sys::ErrnoKept errno_kept;
  if (!capture::ensure_started()) return;
  capture::announce_process({arguments, static_cast<std::size_t>(count)});
  pthread_atfork([] { capture::lasting.membership.before_fork(); }, nullptr,
                 [] {
                   capture::restart_in_child();
                   capture::lasting.membership.after_fork_in_child();
                 });
  on_exit(after_exit_handlers, nullptr);
  std::at_quick_exit(after_quick_exit_handlers);
}

[[noreturn]] void exit_now(int status) {
  capture::end_process(status);
  next_exit_now(status);
  __builtin_unreachable();
}

}  // namespace

extern "C" {

MEMWATCH_EXPORT void _exit(int status) { exit_now(status); }
MEMWATCH_EXPORT void _Exit(int status) noexcept { exit_now(status); }

MEMWATCH_EXPORT void quick_exit(int status) noexcept {
  quick_exit_status.store(status);
  next_quick_exit(status);
  __builtin_unreachable();
}

}  // extern "C"

}  // namespace memwatch::hooks
