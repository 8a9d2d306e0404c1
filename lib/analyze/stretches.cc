#include "lib/analyze/stretches.h"

namespace gpuprof::impl {
namespace {

Stretch StretchOf(WindowInfo& window) {
  const bool has_calls = (window.sources & Bit(Source::kApiCalls)) != 0;
  const bool lost_calls = std::any_of(window.gaps.begin(), window.gaps.end(), [](const Gap& gap) {
    return gap.state == CoverageState::kPartial && (gap.sources & Bit(Source::kApiCalls)) != 0;
  });
  return {window.begin_ns, window.end_ns, window.shared_begin, window.shared_end, has_calls,
          lost_calls,      &window};
}

}  // namespace

Stretches::Stretches(std::vector<WindowInfo>& windows) {
  for (WindowInfo& window : windows) {
    keep_all_ = keep_all_ || window.keep_all;
    const Stretch next = StretchOf(window);
    if (all_.empty() || next.begin > all_.back().end) {
      all_.push_back(next);
      continue;
    }
    Stretch& last = all_.back();
    last.has_calls = last.has_calls && next.has_calls;
    last.lost_calls = last.lost_calls || next.lost_calls;
    if (next.end <= last.end) continue;
    last.end = next.end;
    last.shared_end = next.shared_end;
  }
  if (!keep_all_) return;
  all_.assign(1, Stretch());
  all_[0].window = &windows.front();
}

const Stretch* Stretches::FirstEndingAfter(std::int64_t time) const {
  const auto found = std::partition_point(all_.begin(), all_.end(),
                                          [&](const Stretch& s) { return s.end < time; });
  return found == all_.end() ? nullptr : &*found;
}

}  // namespace gpuprof::impl
