#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include "cli/commands.h"
#include "watcher/watcher.h"

namespace memwatch::cli {
namespace {

using run::WatcherState;

// The watcher starts with whatever the program had.
void reset_inherited_state() {
  // It must outlive a signal sent to the whole job, to report on it.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  signal(SIGCHLD, SIG_DFL);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
  mallopt(M_ARENA_MAX, 1);
  unsetenv("DEBUGINFOD_URLS");
  // No file that is opened later may pass for a standard stream.
  while (sys::Descriptor nothing{open("/dev/null", O_RDWR)}) {
    if (nothing.get() > STDERR_FILENO) break;
    nothing.release();
  }
}

void hold_for_life(pthread_mutex_t& mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &attributes);
  pthread_mutex_lock(&mutex);
}

}  // namespace

int watch_run(int root_pid) {
  reset_inherited_state();
  auto root_ledger = report::LedgerFile::adopt(sys::Descriptor(run::kRootLedgerDescriptor));
  auto* run = root_ledger == nullptr ? nullptr
                                     : reinterpret_cast<run::SharedRun*>(sys::map_shared(
                                           run::kSharedRunDescriptor, run::kSharedRunBytes));
  if (run == nullptr) throw std::runtime_error("only libmemwatch.so can start the watcher");
  if (run->layout_tag != run::layout_tag()) {
    run->watcher_state.store(WatcherState::kGone);
    throw std::runtime_error("this program and libmemwatch.so come from different builds");
  }
  hold_for_life(run->watcher_life);
  run->watcher_state.store(WatcherState::kPrinting);
  // Never destroyed, as the listener's thread runs until the process ends.
  static auto& loop = *new watcher::Watcher(*run, root_pid, std::move(root_ledger));
  loop.run();
  return EXIT_SUCCESS;
}

}  // namespace memwatch::cli
