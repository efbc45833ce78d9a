#include "record/other_threads.h"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>

#include "arch/kernel.h"
#include "base/sandbox.h"
#include "base/system.h"
#include "base/units.h"

namespace memwatch::record {
namespace {

using namespace std::chrono_literals;

// glibc keeps this signal for setuid in threaded programs, and lets no thread block it.
constexpr int kUnblockableSignal = __SIGRTMIN + 1;

// Relaxed: it is set before pthread_create, which orders it for the threads that may call exit.
constinit std::atomic<bool> has_threads{false};
// A futex word, stored before the signals are sent. It publishes nothing.
constinit std::atomic<std::uint32_t> holding{0};

void wait_for_release(int /*signal*/) {
  while (holding.load() != 0) sys::wait_while_equal(holding, 1, 1s);
  sys::wait_while_equal(holding, 0, 100ms);
}

bool install_handler() {
  // glibc's own action for the signal is kept, but for its handler.
  arch::SignalAction action{};
  sys::call(SYS_rt_sigaction, kUnblockableSignal, nullptr, &action, sizeof action.mask);
  if (!action.can_return() || !sys::allows(SYS_rt_sigreturn)) return false;
  action.handler = wait_for_release;
  action.flags |= SA_RESTART | SA_ONSTACK;
  action.mask = ~std::uint64_t{0};
  return sys::call(SYS_rt_sigaction, kUnblockableSignal, &action, nullptr, sizeof action.mask) == 0;
}

void signal_other_threads() {
  const int pid = sys::process_id();
  const auto self = static_cast<std::uint64_t>(sys::call(SYS_gettid));
  const sys::Descriptor tasks(
      sys::call(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 1024> entries{};
  for (long size = 0;
       (size = sys::call(SYS_getdents64, tasks.get(), entries.data(), entries.size())) > 0;) {
    for (long offset = 0; offset < size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(entries.data() + offset);
      const auto thread = parse_count(entry.d_name);
      if (thread && *thread != self) sys::call(SYS_tgkill, pid, *thread, kUnblockableSignal);
      offset += entry.d_reclen;
    }
  }
}

}  // namespace

void note_thread_started() { has_threads.store(true, std::memory_order_relaxed); }

OtherThreadsHeld::OtherThreadsHeld() {
  // Signals stay blocked to the end: without memwatch, they would have found the process gone.
  const std::uint64_t all = ~std::uint64_t{0};
  sys::call(SYS_rt_sigprocmask, SIG_SETMASK, &all, nullptr, sizeof all);
  if (!has_threads.load(std::memory_order_relaxed) || !install_handler()) return;
  holding.store(1);
  signal_other_threads();
}

OtherThreadsHeld::~OtherThreadsHeld() {
  if (holding.exchange(0) != 0) sys::wake_all(holding);
}

}  // namespace memwatch::record
