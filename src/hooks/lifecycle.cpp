// The start of a process, its forks, and the ways in which it exits.
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "hooks/child_environment.h"
#include "hooks/hook.h"
#include "hooks/next_allocator.h"
#include "record/process.h"
#include "run/gate_status.h"

namespace memwatch::hooks {
namespace {

constinit Next<void(int)> next_exit_now("_exit");
constinit Next<void(int)> next_quick_exit("quick_exit");
constinit std::atomic<int> quick_exit_status{0};

// This process's id if it had no memory to start with, and so cannot know whether it is a root.
constinit int unstarted_pid = 0;

// Returns the status to end with. `memwatch run` applies the gate itself.
int end_process(int status) {
  record::end_process(status);
  const run::Membership& membership = record::inherited.membership;
  const bool is_root = membership.is_root() && record::is_own_process();
  const bool is_supervised =
      membership.shared_run() != nullptr && membership.shared_run()->supervised != 0;
  const bool may_be_root = is_root || (unstarted_pid != 0 && unstarted_pid == sys::process_id());
  if ((status & 0xff) != 0 || is_supervised || !may_be_root) return status;
  TextBuffer<256> complaint;
  const auto failure = run::gate_status(membership, record::inherited.options, complaint);
  if (!complaint.view().empty()) record::inherited.output.write(complaint.view());
  return failure.value_or(status);
}

// glibc lets a handler exit again: the remaining handlers run, and the later status counts.
void after_exit_handlers(int status, void* /*unused*/) {
  // glibc's fcloseall is the flush that exit is about to do, and closes no descriptor. Doing it
  // now puts the program's last output before the summary.
  if (record::is_own_process() && record::inherited.membership.is_root()) fcloseall();
  if (const int last_status = end_process(status); last_status != status) std::exit(last_status);
}

void after_quick_exit_handlers() {
  const int status = quick_exit_status.load();
  if (const int last_status = end_process(status); last_status != status)
    next_quick_exit(last_status);
}

// Exit handlers run last to first, and those added here precede the one that runs destructors.
[[gnu::constructor]] void on_load(int count, char** arguments) {
  const sys::ErrnoKept errno_kept;
  const bool started = record::ensure_started();
  if (!started && !record::inherited.options.has_gate()) return;
  on_exit(after_exit_handlers, nullptr);
  std::at_quick_exit(after_quick_exit_handlers);
  if (!started) {
    unstarted_pid = sys::process_id();
    return;
  }
  record::announce_process({arguments, static_cast<std::size_t>(count)});
  remember_run_variable();
  pthread_atfork([] { record::inherited.membership.before_fork(); }, nullptr,
                 [] {
                   record::restart_in_child();
                   record::inherited.membership.after_fork_in_child();
                 });
}

[[noreturn]] void exit_now(int status) {
  next_exit_now(end_process(status));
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
