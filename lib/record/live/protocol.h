// What `gpuprof snapshot` and `gpuprof top` say to a process, and what it answers.
//
// A live Session listens on a Unix socket in the abstract namespace, which leaves no file behind.
// Its name is "gpuprof-live-PID-TIME-RANDOM", so nobody can take it first, and clients find it in
// /proc/net/unix. A client sends one line, and gets one line and a body:
//
//   gpuprof 1 snapshot NANOSECONDS      how far back; 0 for all that is kept
//
//   trace BYTES                         a trace's frames follow
//   refused BYTES                       a cause, a newline and a remedy follow
//
// Such a socket has no permissions, so each side checks who sent what it reads.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace gpuprof::impl {

inline constexpr std::string_view kLiveSocketPrefix = "gpuprof-live-";
inline constexpr std::string_view kSnapshotRequest = "gpuprof 1 snapshot ";
inline constexpr std::string_view kTraceAnswer = "trace ";
inline constexpr std::string_view kRefusalAnswer = "refused ";
inline constexpr std::size_t kMaxLiveLineBytes = 64;

class AbstractAddress {
 public:
  explicit AbstractAddress(std::string_view name);
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_ = 0;
};

// The kernel vouches for the sender that goes with the bytes. That works where SO_PEERCRED does
// not: under gVisor, that may describe the one who asks.

// Before the socket receives anything. Returns whether it worked.
bool AskForSenders(int socket);

struct Received {
  ssize_t size = -1;  // as recv returns it
  std::optional<ucred> sender;
};
// Descriptors that come along are dropped.
Received ReceiveWithSender(int socket, char* out, std::size_t room);

// As send, but with no SIGPIPE.
ssize_t SendAsSelf(int socket, std::string_view bytes);

}  // namespace gpuprof::impl
