// What a process's records can be trusted to hold, so that an absence can be read as a fact.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lib/analyze/model.h"
#include "lib/base/text.h"

namespace gpuprof::impl {

// The producer of a process that was imported from its JSON.
inline constexpr char kTorchProfiler[] = "torch.profiler";

// Whether these sources were on and lost no record. Details of records may still be missing.
inline bool HasEveryRecord(const WindowInfo& window, Sources sources) {
  const auto loses = [&](const Gap& gap) {
    return (gap.sources & sources) != 0 && gap.state != CoverageState::kComplete &&
           gap.effect != Gap::Effect::kDetail;
  };
  return (window.sources & sources) == sources &&
         std::none_of(window.gaps.begin(), window.gaps.end(), loses);
}

inline bool HasEveryRecord(const Process& process, Sources sources) {
  return std::all_of(process.windows.begin(), process.windows.end(),
                     [&](const WindowInfo& window) { return HasEveryRecord(window, sources); });
}

// The last window that had begun by then, or else the first.
inline WindowInfo& WindowBegunBy(Process& process, std::int64_t time_ns) {
  const auto later =
      std::partition_point(process.windows.begin() + 1, process.windows.end(),
                           [&](const WindowInfo& window) { return window.begin_ns <= time_ns; });
  return *(later - 1);
}

// The times at which recording stopped, to begin again later.
inline std::vector<std::int64_t> PausesOf(const Process& process) {
  std::vector<std::int64_t> pauses;
  std::int64_t reach = process.windows.front().end_ns;
  for (const WindowInfo& window : process.windows) {
    if (window.begin_ns > reach) pauses.push_back(reach);
    reach = std::max(reach, window.end_ns);
  }
  return pauses;
}

// Whether its producer fills the fields of format 1.1, so that a 0 in one of them means something.
inline bool FillsFieldsSince11(const Process& process) {
  const std::string& producer = process.info.producer;
  return StartsWith(producer, "gpuprof ") && !StartsWith(producer, "gpuprof 1.0.");
}

}  // namespace gpuprof::impl
