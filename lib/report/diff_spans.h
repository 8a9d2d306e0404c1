// The time that a selection takes by the clock, for one side of a comparison.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// One process's. If the filter names a range, there is a span for each chosen instance, from its
// beginning until both it and its work have ended. Otherwise there is one for each window, from its
// first range or work to its last.
class SelectedSpans {
 public:
  struct Span {
    std::int64_t start = kEndOfTime;
    std::int64_t end = 0;
    std::int64_t busy_ns = 0;  // in which the GPU ran anything, selected or not

    [[nodiscard]] std::int64_t wall_ns() const { return end > start ? end - start : 0; }
  };

  // Which shapes are those of the filter's range; empty if it names none, or that never occurred.
  static std::vector<bool> RangeShapesOf(const Selection& selection);
  SelectedSpans(const Selection& selection, const Process& process,
                const std::vector<bool>& range_shapes);

  // In order. Where two would overlap, the earlier has that time.
  [[nodiscard]] const std::vector<Span>& all() const { return spans_; }
  [[nodiscard]] bool are_instances() const { return are_instances_; }
  // The span of a selected record: the last that had begun when it was launched. There must be one.
  std::uint32_t IndexOf(Kind kind, const Event& event);

 private:
  void BeginAtInstances(const Selection& selection, const std::vector<bool>& range_shapes);
  void BeginAtWindows(const Selection& selection);
  void Include(std::uint32_t index, const Event& event);
  void MakeDisjoint(const Selection& selection);
  void MeasureBusyTime(const Selection& selection);

  const Process& process_;
  Attributor attributor_;
  bool are_instances_;
  std::vector<std::int64_t> beginnings_;
  std::vector<Span> spans_;
};

}  // namespace gpuprof::impl
