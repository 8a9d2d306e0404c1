// The ways out of a flight recorder that need no call from its program: the socket and the rules.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "lib/format/schema.h"
#include "lib/record/host/worker.h"
#include "lib/record/live/save_rules.h"
#include "lib/record/live/snapshot_source.h"

namespace gpuprof::impl {

class IncidentWatch;
class LiveServer;
class OwnSockets;
class RuleSaver;

// Thread-safe once Open has returned. If neither was asked for, it does nothing.
class Outlets {
 public:
  Status Open(bool live, const SaveSettings& saves, const SnapshotSource& snapshot,
              OwnSockets& sockets, IncidentWatch& incidents, Deadline deadline);
  void OnWindowBegin(std::int64_t begin_ns);
  // Lets a last save take its snapshot, so the Session's lock must be free. It waits for half of
  // the time that is left at most, and leaves the rest to the window's work.
  void BeforeWindowEnd(Deadline deadline);
  // It does not wait.
  void Close();

  [[nodiscard]] bool any() const { return server_ || saver_; }
  // For each of the Session's traces.
  [[nodiscard]] std::optional<Gap> Remark() const;

 private:
  std::shared_ptr<LiveServer> server_;
  std::shared_ptr<RuleSaver> saver_;
  IncidentWatch* incidents_ = nullptr;
};

}  // namespace gpuprof::impl
