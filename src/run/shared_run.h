// What the processes of a run and its watcher share.
#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "base/system.h"
#include "ledger/layout.h"

namespace memwatch::run {

// A digest of the headers that the library and the watcher share.
std::uint64_t layout_tag();

enum class WatcherState : std::uint32_t {
  kStarting,
  kPrinting,
  kSilent,  // It has let go of the root's stderr and has no log file.
  kGone,
};

enum class GateState : std::uint8_t { kNone, kUndecided, kPassed, kFailed };

using Secret = std::array<char, 16>;

// What the hooks know of another process and the kernel will not tell the watcher.
struct Notice {
  enum Kind : std::uint8_t {
    kFree,
    kBeingWritten,
    kLaunched,   // The process is starting `program`, which should then join.
    kWithdrawn,  // That exec failed.
    kEnded,      // Its parent's wait returned `status`.
  };
  // The release store in post pairs with the watcher's load, so it reads no half-written notice.
  // Its store of kFree pairs with the exchange in post, so none is overwritten while being read.
  std::atomic<Kind> kind;
  std::int32_t pid;
  std::int32_t status;
  std::array<char, 52> program;
};

// Its atomics are sequentially consistent, so the watcher that reads a ticket or a wake count sees
// all that was posted before it, and the thread that reads an answer sees the gate's verdict.
struct SharedRun {
  // These two keep their place in every build, so that a watcher can refuse a foreign library.
  std::uint64_t layout_tag;
  std::atomic<WatcherState> watcher_state;

  std::atomic<std::uint32_t> wake_count;
  Secret secret;
  std::atomic<std::int32_t> forks_under_way;  // Each ends with a hello, unless the fork fails.
  ledger::Flag supervised;                    // By `memwatch run`, which will post the root's end.
  // Stored after the code. The watcher decides before it answers the question of the root's end.
  std::atomic<GateState> gate;
  std::uint8_t gate_exit_code;
  // A thread takes a ticket from `notices_asked` and waits for `notices_answered` to reach it.
  std::atomic<std::uint32_t> notices_asked;
  std::atomic<std::uint32_t> notices_answered;
  // Robust, and held by the watcher for life, so the kernel marks it if the watcher is killed.
  pthread_mutex_t watcher_life;
  ledger::RunGauges gauges;
  ledger::Allowance allowance;
  std::array<Notice, 64> notices;

  void wake_watcher() {
    wake_count.fetch_add(1);
    sys::wake_all(wake_count);
  }

  [[nodiscard]] bool watcher_is_gone() const {
    // Relaxed: the kernel's mark publishes nothing, and the caller asks again after each wait.
    const int owner = __atomic_load_n(&watcher_life.__data.__lock, __ATOMIC_RELAXED);
    return watcher_state.load() == WatcherState::kGone || (owner & FUTEX_OWNER_DIED) != 0;
  }

  // Takes an ended process's bytes out of the run's. The process and the watcher may both call it.
  void remove(ledger::Header& process) {
    if (process.left_run.exchange(1) == 0) add_live_bytes(process, -1);
  }

  void restore(ledger::Header& process) {
    if (process.left_run.exchange(0) != 0) add_live_bytes(process, 1);
  }

  // False when the watcher is so far behind that no notice is free.
  bool post(Notice::Kind kind, int pid, int status, std::string_view program);

 private:
  void add_live_bytes(const ledger::Header& process, int sign);
};
inline constexpr std::size_t kSharedRunBytes = 2 * arch::kPageSize;
static_assert(sizeof(SharedRun) <= kSharedRunBytes);

}  // namespace memwatch::run
