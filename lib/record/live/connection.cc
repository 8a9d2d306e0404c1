#include "lib/record/live/connection.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <utility>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/format/schema.h"
#include "lib/record/live/protocol.h"

namespace gpuprof::impl {
namespace {

Status NotTheOwner() {
  return {StatusCode::kFailedPrecondition, "It answers only the user that it runs as.",
          "Run the command as that user."};
}

Status NotUnderstood() {
  return {StatusCode::kInvalidArgument,
          "It did not understand the request. It runs " + ProducerName() + ".",
          "Use that version of the command."};
}

bool SocketWouldWait() { return errno == EAGAIN || errno == EINTR; }

Segment SegmentOfText(std::string text) {
  return Segment::InMemory(std::make_shared<const std::string>(std::move(text)));
}

}  // namespace

LiveConnection::LiveConnection(std::shared_ptr<const File> socket) : socket_(std::move(socket)) {
  // Where the system can tell already, a stranger never takes up a place.
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid != geteuid()) {
    Refuse(NotTheOwner());
  } else if (!AskForSenders(fd())) {
    Drop();
  }
}

std::chrono::nanoseconds LiveConnection::KeptWaitingFor() const {
  return state_ == State::kWaiting ? std::chrono::nanoseconds() : After({}) - its_turn_since_;
}

void LiveConnection::Advance() {
  const State now = state();
  if (now == State::kAsking) ReadRequest();
  if (now == State::kAnswering) WriteAnswer();
}

void LiveConnection::ReadRequest() {
  char bytes[kMaxLiveLineBytes];
  const Received received = ReceiveWithSender(fd(), bytes, sizeof bytes - request_.size());
  if (received.size < 0 && SocketWouldWait()) return;
  if (received.size <= 0) return Drop();
  if (!received.sender || received.sender->uid != geteuid()) return Refuse(NotTheOwner());
  request_.append(bytes, static_cast<std::size_t>(received.size));

  const std::size_t end = request_.find('\n');
  if (end == std::string::npos && request_.size() < kMaxLiveLineBytes) return;
  if (end == std::string::npos || !StartsWith(request_, kSnapshotRequest))
    return Refuse(NotUnderstood());
  const std::optional<std::int64_t> last_ns =
      ParseCount(request_.substr(kSnapshotRequest.size(), end - kSnapshotRequest.size()));
  if (!last_ns) return Refuse(NotUnderstood());
  last_ = std::chrono::nanoseconds(*last_ns);
  state_ = State::kWaiting;
}

void LiveConnection::Answer(const Trace& trace) {
  const std::vector<Segment>& segments = Storage::Of(trace)->segments();
  BeginAnswer(kTraceAnswer, {segments.begin(), segments.end()});
}

void LiveConnection::Refuse(const Status& why) {
  BeginAnswer(kRefusalAnswer, {SegmentOfText(why.cause() + "\n" + why.remedy())});
}

void LiveConnection::BeginAnswer(std::string_view kind, std::deque<Segment> body) {
  std::uint64_t bytes = 0;
  for (const Segment& segment : body) bytes += segment.size;
  body.push_front(SegmentOfText(std::string(kind) + std::to_string(bytes) + "\n"));
  unsent_ = std::move(body);
  state_ = State::kAnswering;
  its_turn_since_ = After({});
  if (!socket_->Lost()) WriteAnswer();
}

void LiveConnection::WriteAnswer() {
  // So that a quick reader of a large trace leaves the others their turns.
  constexpr int kBlocksPerTurn = 64;
  constexpr std::size_t kBlockBytes = 64 << 10;
  std::string buffer;
  for (int blocks = 0; blocks < kBlocksPerTurn && !unsent_.empty(); ++blocks) {
    const Result<std::string_view> block =
        unsent_.front().Read(sent_of_first_, kBlockBytes, buffer);
    if (!block.ok()) return Drop();
    const ssize_t sent = SendAsSelf(fd(), *block);
    if (sent < 0 && SocketWouldWait()) return;
    if (sent < 0) return Drop();
    sent_of_first_ += static_cast<std::uint64_t>(sent);
    if (sent_of_first_ < unsent_.front().size) continue;
    unsent_.pop_front();
    sent_of_first_ = 0;
  }
  if (unsent_.empty()) Drop();
}

}  // namespace gpuprof::impl
