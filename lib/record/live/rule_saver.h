// Saves a flight recorder when one of its rules is broken, on a thread of that save's own.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lib/base/mutex.h"
#include "lib/record/host/worker.h"
#include "lib/record/live/save_rules.h"
#include "lib/record/live/snapshot_source.h"
#include "lib/record/sources/incident_watch.h"

namespace gpuprof::impl {

// Thread-safe.
class RuleSaver final : public IncidentListener, public std::enable_shared_from_this<RuleSaver> {
 public:
  // Fails if the folder cannot be written.
  static Result<std::shared_ptr<RuleSaver>> Make(SaveSettings settings, SnapshotSource snapshot,
                                                 Deadline deadline);
  RuleSaver(SaveSettings settings, SnapshotSource snapshot);

  // The rules hold for what ends at this time or later.
  void Arm(std::int64_t since_ns);
  // While the window is still open: looks at the last records, waits for the save that they may
  // call for, and disarms.
  void Finish(Deadline deadline);
  // A remark that counts the saves and those that were skipped; nothing if no rule was broken.
  [[nodiscard]] std::optional<Gap> Tally() const;

  [[nodiscard]] std::int64_t least_range_limit_ns() const override;
  void OnLongRange(const RangeStart& range, std::int64_t end_ns) override;
  void OnFailedCall(const CallFailure& call) override;

 private:
  struct Incident {
    std::string what;  // to follow "because"
    std::int64_t start_ns = 0;
    std::int64_t end_ns = 0;
  };
  struct Counts {
    std::uint64_t saved = 0, too_soon = 0, over_cap = 0, failed = 0;
    Status last_refusal;
    bool unfinished = false;  // a save outlasted the recording

    [[nodiscard]] std::uint64_t skipped() const { return too_soon + over_cap + failed; }
  };

  static Gap WhySaved(const Incident& incident, const WindowInfo& window);
  // Whether an incident that ended then gets a save. If so, BeginSave must follow.
  bool TakeTurn(std::int64_t end_ns);
  void BeginSave(const std::function<Incident()>& describe);
  [[nodiscard]] Result<std::string> Save(const Incident& incident) const;
  void SaveAndTell(const Incident& incident);
  void Count(const Status& outcome);
  void EndSave();
  void FinishOnOwnThread(Deadline deadline);

  const SaveSettings settings_;
  const SnapshotSource snapshot_;

  mutable Mutex mutex_;
  Condition save_ended_;
  std::optional<std::int64_t> armed_since_ns_ ABSL_GUARDED_BY(mutex_);
  bool saving_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Deadline> last_turn_ ABSL_GUARDED_BY(mutex_);
  Counts counts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
