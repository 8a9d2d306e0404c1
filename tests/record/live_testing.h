// Plays the other end of a live Session's socket, as docs/live.md describes it.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <set>
#include <string>

namespace gpuprof::testing {

inline constexpr char kWholeSnapshotRequest[] = "gpuprof 1 snapshot 0\n";

inline std::set<std::string> LiveSocketsOf(pid_t pid) {
  const std::string prefix = "@gpuprof-live-" + std::to_string(pid) + "-";
  std::set<std::string> names;
  std::ifstream sockets("/proc/self/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t at = line.find(prefix);
    if (at != std::string::npos) names.insert(line.substr(at + 1));
  }
  return names;
}

class RawSocket {
 public:
  RawSocket() : RawSocket(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {}
  explicit RawSocket(int fd) : fd_(fd) {}
  RawSocket(const RawSocket&) = delete;
  RawSocket& operator=(const RawSocket&) = delete;
  ~RawSocket() { close(fd_); }

  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] bool Connect(const std::string& name) const { return At(name, connect); }
  [[nodiscard]] bool Listen(const std::string& name) const {
    return At(name, bind) && listen(fd_, 4) == 0;
  }
  void Send(const std::string& bytes) const {
    send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
  // Until the other end hangs up, or it has `most` bytes.
  [[nodiscard]] std::string Receive(std::size_t most = SIZE_MAX) const {
    std::string bytes;
    char block[4096];
    while (bytes.size() < most) {
      const std::size_t room =
          most - bytes.size() < sizeof block ? most - bytes.size() : sizeof block;
      const ssize_t got = recv(fd_, block, room, 0);
      if (got <= 0) break;
      bytes.append(block, static_cast<std::size_t>(got));
    }
    return bytes;
  }

 private:
  template <class F>
  bool At(const std::string& name, F call) const {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    return call(fd_, reinterpret_cast<const sockaddr*>(&address),
                static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) == 0;
  }

  int fd_;
};

}  // namespace gpuprof::testing
