#include "lib/record/live/outlets.h"

#include "lib/record/live/live_server.h"
#include "lib/record/live/rule_saver.h"

namespace gpuprof::impl {

Status Outlets::Open(bool live, const SaveSettings& saves, const SnapshotSource& snapshot,
                     OwnSockets& sockets, IncidentWatch& incidents, Deadline deadline) {
  if (saves.rules.any()) {
    const Result<std::shared_ptr<RuleSaver>> saver = RuleSaver::Make(saves, snapshot, deadline);
    if (!saver.ok()) return saver.status();
    saver_ = *saver;
    incidents_ = &incidents;
    incidents.Add(saver_);
  }
  if (!live) return {};
  const Result<std::shared_ptr<LiveServer>> server = LiveServer::Start(sockets, snapshot);
  if (server.ok()) server_ = *server;
  return server.status();
}

void Outlets::OnWindowBegin(std::int64_t begin_ns) {
  if (saver_) saver_->Arm(begin_ns);
}

void Outlets::BeforeWindowEnd(Deadline deadline) {
  if (saver_) saver_->Finish(After((deadline - After({})) / 2));
}

void Outlets::Close() {
  if (saver_) incidents_->Remove(*saver_);
  if (server_) server_->Stop();
}

std::optional<Gap> Outlets::Remark() const { return saver_ ? saver_->Tally() : std::nullopt; }

}  // namespace gpuprof::impl
