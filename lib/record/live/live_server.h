// Hands a Session's flight recording to its owner's other processes. One thread serves them all,
// and waits for none. It holds no lock while it reads or writes.
#pragma once

#include <gpuprof/status.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/record/host/own_sockets.h"
#include "lib/record/host/worker.h"
#include "lib/record/live/connection.h"
#include "lib/record/live/snapshot_source.h"

namespace gpuprof::impl {

// What clients can cost the host.
struct LiveLimits {
  std::size_t clients = 8;  // each of which may hold on to one snapshot
  // How long one may take to ask, or to read its answer; and how long if others wait for its place.
  std::chrono::nanoseconds patience = std::chrono::seconds(30);
  std::chrono::nanoseconds patience_when_full = std::chrono::seconds(1);
  // From one snapshot to the next. Those who ask meanwhile share it.
  std::chrono::nanoseconds rest = std::chrono::milliseconds(100);
};

// Thread-safe.
class LiveServer {
 public:
  static Result<std::shared_ptr<LiveServer>> Start(OwnSockets& sockets, SnapshotSource snapshot,
                                                   const LiveLimits& limits = {});
  LiveServer(OwnSockets& sockets, SnapshotSource snapshot, const LiveLimits& limits);

  // Of its socket.
  [[nodiscard]] const std::string& name() const { return name_; }
  // It does not wait. Answers that have begun are finished, and then the thread ends.
  void Stop();

 private:
  Status Listen();
  // Null once it has stopped, or while it cannot listen.
  std::shared_ptr<const File> Listener();
  void Serve();
  void AwaitAndAdvance(const File* listener);
  // The client that makes room for another, if there is no room and one has had time enough.
  LiveConnection* Dawdler();
  void Accept(const File& listener);
  void AnswerWaiting();
  void ForgetFinished();

  OwnSockets& sockets_;
  const SnapshotSource snapshot_;
  const LiveLimits limits_;
  const std::string name_;
  std::atomic<bool> stopped_{false};

  Mutex mutex_;
  std::shared_ptr<const File> listener_ ABSL_GUARDED_BY(mutex_);

  // The thread's.
  std::vector<LiveConnection> clients_;  // in the order in which they came
  Deadline next_snapshot_;
  Deadline next_accept_;
};

}  // namespace gpuprof::impl
