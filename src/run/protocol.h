// How a process joins a run, and how its owner asks about it: the watcher's socket and its
// messages.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

#include "base/system.h"
#include "base/text_buffer.h"
#include "run/shared_run.h"

namespace memwatch::run {

// An abstract address: nothing is left on disk.
class Address {
 public:
  explicit Address(std::string_view name) {
    TextWriter path(std::span(address_.sun_path).subspan(1));
    path << "memwatch-" << name;
    size_ = offsetof(sockaddr_un, sun_path) + 1 + path.view().size();
  }

  long call(sys::CallNumber number, const sys::Descriptor& socket) const {
    return sys::call_uninterrupted(number, socket.get(), &address_, size_);
  }

 private:
  sockaddr_un address_{AF_UNIX, {}};
  std::size_t size_;
};

inline sys::Descriptor open_socket() {
  return sys::Descriptor(sys::call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
}

// In place of the first colon in MEMWATCH_RUN, for a process that may only join.
inline constexpr char kOnlyJoin = '!';

// A run's name is in that of its memory file, where its owner can find it, and of its socket.
inline constexpr std::string_view kRunFilePrefix = "memwatch-run-";

// The descriptors that the watcher starts with.
inline constexpr int kListenerDescriptor = 3;
inline constexpr int kSharedRunDescriptor = 4;
inline constexpr int kRootLedgerDescriptor = 5;
inline constexpr int kRootHandleDescriptor = 6;  // A pidfd; not open before Linux 5.3.

// Sent with the ledger's descriptor, or by the run's owner with a pipe for the answer.
struct Hello {
  enum Kind : std::uint64_t { kJoin, kAskHolders, kAskSummary, kAskJson };
  std::uint64_t layout_tag;
  Secret secret;
  Kind kind = kJoin;
  // For an answer in text. With no least size, the run's own stands.
  std::uint64_t top = 0;
  std::uint64_t min_bytes = 0;
};

// Sent back with the descriptor of the SharedRun. A forked child has that mapped, and does not
// wait.
struct Welcome {
  bool is_root;  // The root has replaced its program.
};

// One message with one descriptor, over a sequenced-packet socket.
bool send_message(int socket, std::span<const std::byte> message, int descriptor);
sys::Descriptor receive_message(int socket, std::span<std::byte> message);

}  // namespace memwatch::run
