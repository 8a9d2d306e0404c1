// The hardware counters of each range that ProfileCounters counted, beside its traced work.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

struct CountedRange {
  // By metric. One that was NaN, is shared or cannot be trusted is not here.
  std::map<std::string_view, double> values;
  std::string doubt;  // why values were taken out, in whole sentences
  const DeviceInfo* device = nullptr;
  // Of the traced call; both 0 if its work is not all known.
  std::int64_t busy_ns = 0;
  double threads = 0;
};

// Whether any window of the process asked for the source. A Session that was open beside the one
// that did gets the rows too, and they are not its own.
bool Claims(const Process& process, Source source);
bool Claims(const Model& model, Source source);
bool HasCounterRows(const Model& model);

// For one process. The model must outlive it.
class RangeCounters {
 public:
  RangeCounters(const Model& model, const Process& process);

  // Null for a range that was not counted.
  [[nodiscard]] const CountedRange* Of(const RangeEvent& range) const;
  [[nodiscard]] bool empty() const { return ranges_.empty(); }

 private:
  std::map<std::uint64_t, CountedRange> ranges_;  // by id
};

// For a range that has no CountedRange.
std::string WhyNotCounted(const Model& model, const RangeEvent& range);

// Of some of a process's ranges, given by their indexes in order, those that lie inside none of the
// others. The counters of an inner range are part of the outer one's.
std::vector<std::uint32_t> Outermost(const Process& process,
                                     const std::vector<std::uint32_t>& ranges);

}  // namespace gpuprof::impl
