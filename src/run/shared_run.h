// What the processes of a run and its watcher share, and how a process joins.
#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "base/system.h"
#include "ledger/layout.h"

namespace memwatch::ledger {

// A digest of the sources that define the shared layout.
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
  // Release store after the other fields; the watcher frees the notice once it has read them.
  std::atomic<Kind> kind;
  std::int32_t pid;
  std::int32_t status;
  std::array<char, 52> program;
};

struct RunPage {
  // These two keep their place in every build, so that a watcher can refuse a foreign library.
  std::uint64_t layout_tag;
  std::atomic<WatcherState> watcher_state;

  std::atomic<std::uint32_t> doorbell;
  Secret secret;
  std::atomic<std::int32_t> forks_under_way;  // Each ends with a hello, unless the fork fails.
  Flag supervised;                            // By `memwatch run`, which will post the root's end.
  // Stored after the code. The watcher decides before it answers the question of the root's end.
  std::atomic<GateState> gate;
  std::uint8_t gate_exit_code;
  // A thread takes a ticket from `notices_asked` and waits for `notices_answered` to reach it.
  std::atomic<std::uint32_t> notices_asked;
  std::atomic<std::uint32_t> notices_answered;
  // Robust, and held by the watcher for life, so the kernel marks it if the watcher is killed.
  pthread_mutex_t watcher_life;
  Gauges gauges;
  std::array<Notice, 64> notices;

  void ring() {
    doorbell.fetch_add(1);
    sys::wake_all(doorbell);
  }

  [[nodiscard]] bool watcher_is_gone() const {
    const int owner = __atomic_load_n(&watcher_life.__data.__lock, __ATOMIC_RELAXED);
    return watcher_state.load() == WatcherState::kGone || (owner & FUTEX_OWNER_DIED) != 0;
  }

  // Takes an ended process's bytes out of the run's. The process and the watcher may both call it.
  void remove(Header& process) {
    if (process.left_run.exchange(1) == 0) add_live_bytes(process, -1);
  }

  void restore(Header& process) {
    if (process.left_run.exchange(0) != 0) add_live_bytes(process, 1);
  }

  // False when the watcher is so far behind that no notice is free.
  bool post(Notice::Kind kind, int pid, int status, std::string_view program);

 private:
  void add_live_bytes(const Header& process, int sign);
};
inline constexpr std::size_t kRunPageBytes = 2 * kPageSize;
static_assert(sizeof(RunPage) <= kRunPageBytes);

// A run's name is in that of its memory file, where its owner can find it, and of its socket.
inline constexpr std::string_view kRunFilePrefix = "memwatch-run-";

// The descriptors that the watcher starts with.
inline constexpr int kListenerDescriptor = 3;
inline constexpr int kRunPageDescriptor = 4;
inline constexpr int kRootLedgerDescriptor = 5;
inline constexpr int kRootHandleDescriptor = 6;  // A pidfd; not open before Linux 5.3.

// Sent with the ledger's descriptor, or by the run's owner with a pipe for the answer.
struct Hello {
  enum Purpose : std::uint64_t { kJoin, kAskSummary, kAskHolders, kAskJson };
  std::uint64_t layout_tag;
  Secret secret;
  Purpose purpose = kJoin;
  std::uint64_t top = 0;  // Call sites wanted in the answer.
};

// Sent back with the run page's descriptor. A forked child has the page, and does not wait.
struct Welcome {
  bool is_root;  // The root has replaced its program.
};

// One message with one descriptor, over a sequenced-packet socket.
bool send_message(int socket, std::span<const std::byte> message, int descriptor);
sys::Descriptor receive_message(int socket, std::span<std::byte> message);

}  // namespace memwatch::ledger
