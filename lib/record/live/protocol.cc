#include "lib/record/live/protocol.h"

#include <sys/uio.h>
#include <unistd.h>

#include <cstring>

namespace gpuprof::impl {
namespace {

// A message with room for a sender, and for nothing else.
class MessageWithSender {
 public:
  MessageWithSender(void* bytes, std::size_t size) : body_{bytes, size} {
    header_.msg_iov = &body_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_;
    header_.msg_controllen = sizeof control_;
  }
  MessageWithSender(const MessageWithSender&) = delete;
  MessageWithSender& operator=(const MessageWithSender&) = delete;

  msghdr* header() { return &header_; }

 private:
  iovec body_;
  alignas(cmsghdr) char control_[CMSG_SPACE(sizeof(ucred))] = {};
  msghdr header_{};
};

}  // namespace

AbstractAddress::AbstractAddress(std::string_view name) {
  address_.sun_family = AF_UNIX;
  const std::size_t length = name.copy(address_.sun_path + 1, sizeof address_.sun_path - 1);
  size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
}

bool AskForSenders(int socket) {
  const int on = 1;
  return setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &on, sizeof on) == 0;
}

Received ReceiveWithSender(int socket, char* out, std::size_t room) {
  MessageWithSender message(out, room);
  Received received;
  received.size = recvmsg(socket, message.header(), MSG_CMSG_CLOEXEC);
  const cmsghdr* control = received.size > 0 ? CMSG_FIRSTHDR(message.header()) : nullptr;
  if (control != nullptr && control->cmsg_level == SOL_SOCKET &&
      control->cmsg_type == SCM_CREDENTIALS && control->cmsg_len == CMSG_LEN(sizeof(ucred))) {
    std::memcpy(&received.sender.emplace(), CMSG_DATA(control), sizeof(ucred));
  }
  return received;
}

ssize_t SendAsSelf(int socket, std::string_view bytes) {
  MessageWithSender message(const_cast<char*>(bytes.data()), bytes.size());
  cmsghdr* control = CMSG_FIRSTHDR(message.header());
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_CREDENTIALS;
  control->cmsg_len = CMSG_LEN(sizeof(ucred));
  const ucred self{getpid(), geteuid(), getegid()};
  std::memcpy(CMSG_DATA(control), &self, sizeof self);
  return sendmsg(socket, message.header(), MSG_NOSIGNAL);
}

}  // namespace gpuprof::impl
