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

using Secret = std::array<char, 16>;

struct RunPage {
  // These two keep their place in every build, so that a watcher can refuse a foreign library.
  std::uint64_t layout_tag;
  std::atomic<WatcherState> watcher_state;

  std::atomic<std::uint32_t> doorbell;
  Secret secret;
  // Robust, and held by the watcher for life, so the kernel marks it if the watcher is killed.
  pthread_mutex_t watcher_life;
  Gauges gauges;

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
    if (process.left_run.exchange(true)) return;
    for (std::size_t space = 0; space < kSpaceCount; ++space) {
      const Gauge& own = process.gauges[space];
      if (own.live() == 0) continue;
      gauges[space].small_live.add(-own.small_live.get());
      gauges[space].large_live.add(-own.large_live.get());
    }
  }
};
static_assert(sizeof(RunPage) <= kPageSize);

// The descriptors that the watcher starts with.
inline constexpr int kListenerDescriptor = 3;
inline constexpr int kRunPageDescriptor = 4;
inline constexpr int kRootLedgerDescriptor = 5;

// Sent with the ledger's descriptor.
struct Hello {
  std::uint64_t layout_tag;
  Secret secret;
};

// Sent back with the run page's descriptor. A forked child has the page, and does not wait.
struct Welcome {
  bool is_root;  // The root has replaced its program.
};

// One message with one descriptor, over a sequenced-packet socket.
bool send_message(int socket, std::span<const std::byte> message, int descriptor);
sys::Descriptor receive_message(int socket, std::span<std::byte> message);

}  // namespace memwatch::ledger
