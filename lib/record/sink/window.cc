#include "lib/record/sink/window.h"

#include <algorithm>

namespace gpuprof::impl {

void Window::AdvanceTo(Phase next) {
  phase = std::max(phase, next);
  changed = true;
}

void Window::Accept(const Claim& claim) {
  info.sources |= claim.sources;
  info.shared_begin |= claim.shared_begin;
  info.muted_calls.insert(info.muted_calls.end(), claim.muted_calls.begin(),
                          claim.muted_calls.end());
  if (!claim.kernel_filter.empty()) info.kernel_filter = claim.kernel_filter;
  for (const Gap& gap : claim.gaps) Add(gap);
}

void Window::Accept(const Settlement& settlement) {
  confirmed |= settlement.confirmed;
  info.forced |= settlement.forced;
  for (const Gap& gap : settlement.gaps) Add(gap);
  if (!settlement.status.ok()) Fail(settlement.status, info.sources & ~confirmed);
}

void Window::Add(const Gap& gap) {
  if (gap.sources == 0) return;
  info.Add(gap);
  changed = true;
}

void Window::AddUntil(const Gap& gap, std::int64_t time_ns) {
  // Repeats of a gap that come this close together are let go together, so that there are few.
  constexpr std::int64_t kSameMomentNs = 50'000'000;
  if (!store->flight_recorder()) return Add(gap);
  changed = true;
  const auto same_moment = [&](const DatedGap& dated) {
    return dated.until_ns / kSameMomentNs == time_ns / kSameMomentNs;
  };
  for (auto dated = dated_gaps.rbegin(); dated != dated_gaps.rend() && same_moment(*dated);
       ++dated) {
    if (dated->gap.sources != gap.sources || dated->gap.cause != gap.cause) continue;
    dated->gap.records += gap.records;
    dated->until_ns = std::max(dated->until_ns, time_ns);
    return;
  }
  dated_gaps.push_back({gap, time_ns});
}

void Window::Fail(const Status& failure, Sources sources) {
  if (status.ok()) status = failure;
  Add(GapFrom(failure, sources, CoverageState::kPartial));
}

void Window::Lose(const SourceCounts& records, const Status& reason, std::int64_t latest_ns) {
  lost_chunks = true;
  Sources hit = 0;
  for (const SourceRow& row : kSourceTable) {
    Gap gap = GapFrom(reason, Bit(row.source), CoverageState::kPartial);
    gap.records = records[IndexOf(row.source)];
    if (gap.records == 0) continue;
    AddUntil(gap, latest_ns);
    hit |= gap.sources;
  }
  // Rows of open ranges are not counted, so a chunk with no count may have held some.
  if (hit == 0)
    AddUntil(GapFrom(reason, info.sources & kRangeSources, CoverageState::kPartial), latest_ns);
  // Calls, ranges and the uncounted rows that describe other records all serve attribution.
  if (hit == 0 || (hit & (kRangeSources | Bit(Source::kApiCalls))) != 0)
    AddUntil(GapFrom(reason, Bit(Source::kAttribution), CoverageState::kPartial), latest_ns);
}

void Window::CheckClock(const Instant& now) {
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

void Window::Evict(std::int64_t now_ns, std::int64_t work_expected_since_ns) {
  if (!store->flight_recorder()) return;
  const TraceStore::Kept kept = store->Evict(now_ns, work_expected_since_ns);
  info.rows = kept.rows;
  if (kept.first_chunk != 0) info.first_chunk = kept.first_chunk;
  if (kept.begin_ns <= info.begin_ns) return;
  if (opened_ns == 0) opened_ns = info.begin_ns;
  info.begin_ns = kept.begin_ns;
  info.retained_from_ns = std::clamp(kept.whole_from_ns, opened_ns, kept.begin_ns);
  info.shared_begin = true;
  Add({kAllSources, CoverageState::kComplete,
       "This flight recorder has let its older records go, as asked.",
       "GPUPROF_KEEP_LAST and GPUPROF_MEMORY_CAP set how much it keeps."});
  const auto forgotten = [&](const DatedGap& dated) { return dated.until_ns < info.begin_ns; };
  dated_gaps.erase(std::remove_if(dated_gaps.begin(), dated_gaps.end(), forgotten),
                   dated_gaps.end());
}

WindowInfo Window::Describe() const {
  WindowInfo described = info;
  for (const DatedGap& dated : dated_gaps) described.Add(dated.gap);
  described.closed = phase == Phase::kClosed;
  if (!described.closed && gap_if_cut_short) described.Add(*gap_if_cut_short);
  if (!described.closed) return described;

  if (store->KeepsNothing()) {
    described.Add({info.sources, CoverageState::kPartial,
                   "This flight recorder had no room for even its latest GPU work.",
                   "Raise GPUPROF_KEEP_LAST and GPUPROF_MEMORY_CAP."});
  }
  Sources unexplained = info.sources & ~confirmed;
  for (const Gap& gap : described.gaps) {
    const bool explains =
        gap.state != CoverageState::kComplete && gap.effect != Gap::Effect::kDetail;
    if (explains && gap.records == 0) unexplained &= ~gap.sources;
  }
  if (unexplained != 0) {
    described.Add({unexplained, CoverageState::kPartial,
                   "The part of gpuprof that records this did not confirm that it has it all.",
                   "Record again; if it happens again, run `gpuprof doctor`."});
  }
  return described;
}

}  // namespace gpuprof::impl
