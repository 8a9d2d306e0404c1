#include "lib/record/bench/disturbances.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "lib/record/bench/nvml.h"

namespace gpuprof::impl {

void Disturbances::NoteBlindSpot(const Status& why) {
  if (blind_spot_.ok()) blind_spot_ = why;
}

void Disturbances::LookAt(const LiveContext& context) {
  const Result<std::vector<std::string>> causes = ThrottleCauses(context.bus_id);
  const Result<std::size_t> others = OtherProcessCount(context.bus_id);
  NoteBlindSpot(causes.status());
  NoteBlindSpot(others.status());
  Seen& seen = by_device_[context.device];
  seen.throttle_causes.insert(causes->begin(), causes->end());
  seen.other_processes = std::max(seen.other_processes, *others);
}

void Disturbances::Look(const std::vector<LiveContext>& contexts, Deadline deadline) {
  // Each further look would wait out a deadline of its own.
  if (hung_ || contexts.empty()) return;
  const auto spawn = [](std::function<void()> task) { Spawn("gpuprof-bench", std::move(task)); };
  // On a copy, since a thread that hangs outlives this object.
  const auto look = [before = *this, contexts]() -> Result<Disturbances> {
    Disturbances after = before;
    for (const LiveContext& context : contexts) after.LookAt(context);
    return after;
  };
  std::optional<Result<Disturbances>> after = RunUntil(deadline, spawn, look);
  if (!after) {
    hung_ = true;
    NoteBlindSpot({StatusCode::kDeadlineExceeded, "NVML did not answer by the deadline.",
                   "See whether nvidia-smi does."});
  } else if (after->ok()) {
    *this = std::move(**after);
  } else {
    NoteBlindSpot(after->status());
  }
}

std::vector<std::string> Disturbances::Notes() const {
  std::vector<std::string> notes;
  for (const auto& [device, seen] : by_device_) {
    const std::string gpu = "GPU " + std::to_string(device);
    std::string causes;
    for (const std::string& cause : seen.throttle_causes)
      causes += (causes.empty() ? "" : " and ") + cause;
    if (!causes.empty()) notes.push_back(gpu + " was throttled by " + causes + " during the runs.");
    if (seen.other_processes > 0) {
      notes.push_back(gpu + " was shared with " + std::to_string(seen.other_processes) +
                      (seen.other_processes == 1 ? " other process" : " other processes") +
                      " during the runs.");
    }
  }
  return notes;
}

}  // namespace gpuprof::impl
