#include "run/protocol.h"

#include <cstring>

namespace memwatch::run {
namespace {

class DescriptorMessage {
 public:
  DescriptorMessage(const void* message, std::size_t bytes)
      : body_{const_cast<void*>(message), bytes} {
    header_.msg_iov = &body_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_.data();
    header_.msg_controllen = CMSG_LEN(sizeof(int));  // Room for exactly one descriptor.
  }

  msghdr* header() { return &header_; }
  cmsghdr* rights() { return reinterpret_cast<cmsghdr*>(control_.data()); }

 private:
  iovec body_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr header_{};
};

}  // namespace

bool send_message(int socket, std::span<const std::byte> message, int descriptor) {
  DescriptorMessage packet(message.data(), message.size());
  cmsghdr* rights = packet.rights();
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  return sys::call_uninterrupted(SYS_sendmsg, socket, packet.header(), MSG_NOSIGNAL) > 0;
}

sys::Descriptor receive_message(int socket, std::span<std::byte> message) {
  DescriptorMessage packet(message.data(), message.size());
  const long bytes =
      sys::call_uninterrupted(SYS_recvmsg, socket, packet.header(), MSG_CMSG_CLOEXEC);
  int number = -1;
  if (bytes >= 0 && packet.rights()->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&number, CMSG_DATA(packet.rights()), sizeof number);
  }
  sys::Descriptor descriptor(number);
  if (bytes != static_cast<long>(message.size())) return sys::Descriptor();
  return descriptor;
}

}  // namespace memwatch::run
