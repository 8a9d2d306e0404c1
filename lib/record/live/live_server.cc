#include "lib/record/live/live_server.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "lib/base/text.h"
#include "lib/format/frame_writer.h"
#include "lib/record/host/clock.h"
#include "lib/record/live/protocol.h"

namespace gpuprof::impl {
namespace {

using ClientState = LiveConnection::State;

// After a failure that may last, such as a lack of descriptors.
constexpr std::chrono::milliseconds kLiveBackOff{100};

std::string NewLiveSocketName() {
  return std::string(kLiveSocketPrefix) + std::to_string(getpid()) + "-" +
         std::to_string(ClockNs(CLOCK_MONOTONIC)) + "-" + Hex(NewStreamId());
}

Status CannotListen(int error) {
  return {StatusCode::kUnsupported,
          "gpuprof cannot open the Unix socket for GPUPROF_LIVE (--live): " +
              std::generic_category().message(error) + ".",
          "Check the limit on open files and the sandbox's rules, or do without it."};
}

Status RecordingHasEnded() { return {StatusCode::kFailedPrecondition, "Its recording has ended."}; }

// The last part of the recording, or all of it for 0.
Result<Trace> TakeLast(const SnapshotSource& snapshot, std::chrono::nanoseconds last) {
  bool open = false;
  Trace trace = snapshot([&](Window& copy) {
    open = true;
    if (last.count() != 0) copy.store->KeepAtMost(last);
  });
  if (!open && !trace.status().ok()) return trace.status();
  // What a finished recording holds is no longer "the last".
  if (!open && last.count() != 0) return RecordingHasEnded();
  return trace;
}

}  // namespace

Result<std::shared_ptr<LiveServer>> LiveServer::Start(OwnSockets& sockets, SnapshotSource snapshot,
                                                      const LiveLimits& limits) {
  auto server = std::make_shared<LiveServer>(sockets, std::move(snapshot), limits);
  if (Status listening = server->Listen(); !listening.ok()) return listening;
  Spawn("gpuprof-live", [server] { server->Serve(); });
  return server;
}

LiveServer::LiveServer(OwnSockets& sockets, SnapshotSource snapshot, const LiveLimits& limits)
    : sockets_(sockets),
      snapshot_(std::move(snapshot)),
      limits_(limits),
      name_(NewLiveSocketName()) {}

Status LiveServer::Listen() {
  constexpr int kBacklog = 16;
  std::shared_ptr<const File> listener =
      sockets_.Open([] { return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
  const AbstractAddress address(name_);
  if (!listener || bind(listener->fd(), address.get(), address.size()) != 0 ||
      listen(listener->fd(), kBacklog) != 0) {
    return CannotListen(errno);
  }
  const MutexLock lock(mutex_);
  listener_.swap(listener);
  return {};
}

void LiveServer::Stop() {
  stopped_ = true;
  std::shared_ptr<const File> listener;
  {
    const MutexLock lock(mutex_);
    listener.swap(listener_);
  }
  // This turns new clients away at once, and wakes the thread.
  if (listener && !listener->Lost()) shutdown(listener->fd(), SHUT_RDWR);
}

std::shared_ptr<const File> LiveServer::Listener() {
  const auto current = [this] {
    const MutexLock lock(mutex_);
    return listener_;
  };
  std::shared_ptr<const File> listener = current();
  if (stopped_ || !listener) return nullptr;
  // A daemon closes every descriptor, and may by now have a file of its own under the number.
  if (!listener->Lost()) return listener;
  return Listen().ok() ? current() : nullptr;
}

void LiveServer::Serve() {
  while (!stopped_ || !clients_.empty()) {
    const bool served = Quietly([this] {
      AwaitAndAdvance(Listener().get());
      AnswerWaiting();
    });
    if (!served) {
      clients_.clear();
      std::this_thread::sleep_for(kLiveBackOff);
    }
    ForgetFinished();
  }
  Stop();  // again, in case it came while the socket was being replaced
}

LiveConnection* LiveServer::Dawdler() {
  for (LiveConnection& client : clients_) {
    if (client.KeptWaitingFor() > limits_.patience_when_full) return &client;
  }
  return nullptr;
}

void LiveServer::AwaitAndAdvance(const File* listener) {
  // While idle it wakes only to see whether the program has closed its socket.
  constexpr int kIdleMs = 1000;
  constexpr int kBusyMs = 20;
  const bool has_place = clients_.size() < limits_.clients || Dawdler() != nullptr;
  const bool accepting = listener != nullptr && has_place && Passed(next_accept_);
  std::vector<pollfd> watched;
  for (const LiveConnection& client : clients_) {
    const ClientState state = client.state();
    if (state == ClientState::kAsking) watched.push_back({client.fd(), POLLIN, 0});
    if (state == ClientState::kAnswering) watched.push_back({client.fd(), POLLOUT, 0});
  }
  if (accepting) watched.push_back({listener->fd(), POLLIN, 0});
  const bool idle = accepting && clients_.empty();
  if (poll(watched.data(), watched.size(), idle ? kIdleMs : kBusyMs) < 0)
    std::this_thread::sleep_for(kLiveBackOff);

  for (LiveConnection& client : clients_) client.Advance();
  if (accepting && watched.back().revents != 0 && !stopped_ && !listener->Lost()) Accept(*listener);
}

void LiveServer::Accept(const File& listener) {
  std::shared_ptr<const File> accepted = sockets_.Open(
      [&] { return accept4(listener.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
  if (!accepted) {
    next_accept_ = After(kLiveBackOff);
    return;
  }
  LiveConnection client(std::move(accepted));
  if (client.state() != ClientState::kAsking) {
    // Anyone on the host can knock, and must not be able to keep this thread busy.
    next_accept_ = After(std::chrono::milliseconds(1));
    return;
  }
  ForgetFinished();
  LiveConnection* dawdler = clients_.size() < limits_.clients ? nullptr : Dawdler();
  if (dawdler != nullptr) dawdler->Drop();
  clients_.push_back(std::move(client));
}

void LiveServer::AnswerWaiting() {
  const auto waits = [](const LiveConnection& client) {
    return client.state() == ClientState::kWaiting;
  };
  const auto first = std::find_if(clients_.begin(), clients_.end(), waits);
  if (first == clients_.end() || (!Passed(next_snapshot_) && !stopped_)) return;
  const std::chrono::nanoseconds last = first->last();
  const Result<Trace> trace = Guarded([&]() -> Result<Trace> {
    if (stopped_) return RecordingHasEnded();
    return TakeLast(snapshot_, last);
  });
  next_snapshot_ = After(limits_.rest);
  for (LiveConnection& client : clients_) {
    if (!waits(client) || client.last() != last) continue;
    if (trace.ok()) {
      client.Answer(*trace);
    } else {
      client.Refuse(trace.status());
    }
  }
}

void LiveServer::ForgetFinished() {
  const auto finished = [&](const LiveConnection& client) {
    return client.state() == ClientState::kDone || client.KeptWaitingFor() > limits_.patience;
  };
  clients_.erase(std::remove_if(clients_.begin(), clients_.end(), finished), clients_.end());
}

}  // namespace gpuprof::impl
