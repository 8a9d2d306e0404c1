// Notes that every table of ranges carries.
#pragma once

#include "lib/base/text.h"
#include "lib/report/report_builder.h"

namespace gpuprof::impl {

inline void NoteRangeLimits(ReportBuilder& report) {
  std::uint64_t cut = 0;
  report.selection.ForEach<RangeEvent>(
      Kind::kRange, [&](const Process&, const RangeEvent& range) { cut += range.cut ? 1 : 0; });
  if (cut > 0)
    report.Note("The time of " + Counted(cut, "range") +
                " stops at an edge of the recording, past which it was open.");
  if (RangeSourcesOf(report.model) == Bit(Source::kRanges))
    report.Note(Assess(report.model, Bit(Source::kNvtx)).notes.front());
}

}  // namespace gpuprof::impl
