#include "lib/record/sink/window.h"

namespace gpuprof::impl {

void Window::Add(const Gap& gap) {
  info.Add(gap);
  changed = true;
}

void Window::Fail(const Status& failure, Sources sources) {
  if (status.ok()) status = failure;
  Add(GapFrom(failure, sources, CoverageState::kPartial));
}

void Window::Lose(const SourceCounts& records, const Status& reason) {
  Sources hit = 0;
  for (std::size_t source = 0; source < kSourceCount; ++source) {
    if (records[source] == 0) continue;
    Gap gap = GapFrom(reason, Sources{1} << source, CoverageState::kPartial);
    gap.records = records[source];
    Add(gap);
    hit |= gap.sources;
  }
  // Calls, ranges and the uncounted rows that describe other records all serve attribution.
  if (hit == 0 || (hit & (kRangeSources | Bit(Source::kApiCalls))) != 0) {
    Add(GapFrom(reason, Bit(Source::kAttribution), CoverageState::kPartial));
  }
}

void Window::CheckClock(const ClockPair& now) {
  if (now.steady_ns < last_clock.steady_ns) return;
  if (now.SteppedSince(last_clock) && !info.keep_all) {
    info.keep_all = true;
    Gap gap{Bit(Source::kAttribution) | kUmSources, CoverageState::kPartial,
            "The wall clock was stepped during the recording, so times before and after the step "
            "do not line up.",
            "Record again; let the time service slew the clock rather than step it."};
    gap.effect = Gap::Effect::kUnsure;
    Add(gap);
    gap.sources = kAllSources & ~gap.sources;
    gap.effect = Gap::Effect::kDetail;
    Add(gap);
  }
  if (info.keep_all && overlapped) {
    Add({kAllSources, CoverageState::kPartial,
         "The clock was stepped, so this Session's work cannot be told from that of the others "
         "around it.",
         "Record again.", 0, Gap::Effect::kUnsure});
  }
  last_clock = now;
}

}  // namespace gpuprof::impl
