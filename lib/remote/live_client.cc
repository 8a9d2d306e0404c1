#include "lib/remote/live_client.h"

#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <string_view>
#include <system_error>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/record/live/protocol.h"

namespace gpuprof::impl {
namespace {

// Longer than a snapshot takes when CUPTI is stuck and the deadline is the default.
constexpr timeval kLiveTimeout{20, 0};

// The next socket may be the right one.
constexpr StatusCode kNotThisSocket = StatusCode::kDisabled;

Status NobodyListens() { return {kNotThisSocket, "Its recording has ended."}; }

Status AnotherAnswered() {
  return {kNotThisSocket, "A socket bears its name, but belongs to another process or user."};
}

Status SocketFailure(int error) {
  if (error == EAGAIN) {
    return {StatusCode::kDeadlineExceeded,
            absl::StrCat("It did not answer within ", kLiveTimeout.tv_sec, " s."),
            "Check that it is not frozen, or held by a debugger."};
  }
  return {StatusCode::kFileError,
          "Its socket cannot be used: " + std::generic_category().message(error) + "."};
}

Status AnswerCutShort() {
  return {StatusCode::kFailedPrecondition,
          "It hung up before its answer was whole: it has ended, or has too many clients.",
          "Try again."};
}

Status AnswerGarbled() {
  return {StatusCode::kUnsupported, "Its answer cannot be understood.",
          "Use the version of gpuprof that it runs."};
}

Status ConnectTo(const File& socket, const std::string& name, const ExpectedPeer& peer) {
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket.fd(), SOL_SOCKET, option, &kLiveTimeout, sizeof kLiveTimeout);
  if (!AskForSenders(socket.fd())) return SocketFailure(errno);
  const AbstractAddress address(name);
  while (connect(socket.fd(), address.get(), address.size()) != 0) {
    if (errno != EINTR) return errno == ECONNREFUSED ? NobodyListens() : SocketFailure(errno);
  }
  // Where the system can tell already, there is no need to wait for a stranger's answer.
  ucred listener{};
  socklen_t size = sizeof listener;
  const bool known = getsockopt(socket.fd(), SOL_SOCKET, SO_PEERCRED, &listener, &size) == 0 &&
                     listener.pid != getpid();
  return known && listener.pid != peer.pid ? AnotherAnswered() : Status();
}

// Adds at least a byte to `answer`.
Status ReceiveMore(const File& socket, const ExpectedPeer& peer, std::string& answer) {
  char block[64 << 10];
  Received received;
  do {
    received = ReceiveWithSender(socket.fd(), block, sizeof block);
  } while (received.size < 0 && errno == EINTR);
  if (received.size == 0 || (received.size < 0 && errno == ECONNRESET)) return AnswerCutShort();
  if (received.size < 0) return SocketFailure(errno);
  if (!received.sender || received.sender->pid != peer.pid || received.sender->uid != peer.user)
    return AnotherAnswered();
  answer.append(block, static_cast<std::size_t>(received.size));
  return {};
}

Status RefusalIn(std::string_view body) {
  constexpr std::size_t kLongest = 4096;
  body = body.substr(0, kLongest);
  const std::size_t end = std::min(body.find('\n'), body.size());
  return {StatusCode::kFailedPrecondition, Printable(body.substr(0, end)),
          Printable(body.substr(std::min(end + 1, body.size())))};
}

Result<std::string> ReceiveAnswer(const File& socket, const ExpectedPeer& peer) {
  std::string answer;
  while (!Contains(answer, "\n")) {
    if (answer.size() >= kMaxLiveLineBytes) return AnswerGarbled();
    if (Status more = ReceiveMore(socket, peer, answer); !more.ok()) return more;
  }
  const std::string line = answer.substr(0, answer.find('\n'));
  answer.erase(0, line.size() + 1);
  const bool refused = StartsWith(line, kRefusalAnswer);
  if (!refused && !StartsWith(line, kTraceAnswer)) return AnswerGarbled();
  const std::optional<std::int64_t> bytes = ParseCount(line.substr(line.find(' ') + 1));
  if (!bytes) return AnswerGarbled();
  while (answer.size() < static_cast<std::size_t>(*bytes)) {
    if (Status more = ReceiveMore(socket, peer, answer); !more.ok()) return more;
  }
  if (refused) return RefusalIn(answer);
  return answer;
}

Result<std::string> AskSocket(const std::string& name, const ExpectedPeer& peer,
                              std::chrono::nanoseconds last) {
  const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) return SocketFailure(errno);
  const File connection(fd, name);
  if (Status connected = ConnectTo(connection, name, peer); !connected.ok()) return connected;
  // If this fails, the process has hung up, and what it said before that tells why.
  std::ignore = SendAsSelf(fd, absl::StrCat(std::string(kSnapshotRequest), last.count(), "\n"));
  return ReceiveAnswer(connection, peer);
}

}  // namespace

Result<std::string> AskForSnapshot(const std::vector<std::string>& sockets,
                                   const ExpectedPeer& peer, std::chrono::nanoseconds last) {
  Result<std::string> frames = NobodyListens();
  for (const std::string& name : sockets) {
    frames = AskSocket(name, peer, last);
    if (frames.status().code() != kNotThisSocket) break;
  }
  return frames;
}

}  // namespace gpuprof::impl
