// The socket that a run's watcher listens on.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

#include "base/system.h"
#include "base/text_buffer.h"

namespace memwatch::run {

// An abstract address: nothing is left on disk.
class Address {
 public:
  explicit Address(std::string_view name) {
    TextWriter path(std::span(address_.sun_path).subspan(1));
    path << "memwatch-" << name;
    size_ = offsetof(sockaddr_un, sun_path) + 1 + path.view().size();
  }

  long call(long number, const sys::Descriptor& socket) const {
    return sys::call_uninterrupted(number, socket.get(), &address_, size_);
  }

 private:
  sockaddr_un address_{AF_UNIX, {}};
  std::size_t size_;
};

inline sys::Descriptor open_socket() {
  return sys::Descriptor(sys::call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
}

}  // namespace memwatch::run
