#include "lib/analyze/sampling.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/analyze/intervals.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

void AddSampledProcess(const Process& process, Sampling& sampling) {
  BusyTime seen;
  std::int64_t from = kEndOfTime;
  std::int64_t to = 0;
  bool open_ended = false;
  for (const WindowInfo& window : process.windows) {
    if (!window.sampled) continue;
    const SampledInfo& around = *window.sampled;
    // Nothing says how long one that never closed was open.
    const std::int64_t end = window.closed ? window.end_ns : window.begin_ns;
    seen.Add(window.begin_ns, end);
    from = std::min(from, window.begin_ns - around.unseen_before_ns);
    to = std::max(to, end + around.unseen_after_ns);
    open_ended = around.unseen_after_ns == 0;
    ++sampling.windows;
    if (around.stayed_attached) ++sampling.stayed_attached;
    AddTo(sampling.stalled_ns, around.attach_ns + around.detach_ns);
    sampling.longest_stall_ns =
        std::max({sampling.longest_stall_ns, around.attach_ns, around.detach_ns});
  }
  sampling.open_ended |= open_ended;
  AddTo(sampling.seen_ns, seen.busy());
  AddTo(sampling.whole_ns, std::max<std::int64_t>(0, to - from));
}

std::string SampledTime(std::int64_t ns) { return HumanTime(static_cast<double>(ns)); }

// Two digits, since the share is often a small one.
std::string SeenShare(const Sampling& sampling) {
  const double percent = 100 * static_cast<double>(sampling.seen_ns) /
                         static_cast<double>(std::max<std::int64_t>(1, sampling.whole_ns));
  if (percent < 0.001) return "under 0.001%";
  if (percent > 99 && sampling.seen_ns < sampling.whole_ns) return "over 99%";
  return percent < 10 ? absl::StrFormat("%.2g%%", percent) : absl::StrFormat("%.0f%%", percent);
}

}  // namespace

Sampling SamplingOf(const Model& model) {
  Sampling sampling;
  for (const Process& process : model.processes) AddSampledProcess(process, sampling);
  return sampling;
}

std::string SeenShareNote(const Model& model) {
  const Sampling sampling = SamplingOf(model);
  if (sampling.windows == 0) return "";
  return absl::StrCat(Counted(sampling.windows, "sampled window"), " saw ", SeenShare(sampling),
                      " of the time: ", SampledTime(sampling.seen_ns), " of ",
                      SampledTime(sampling.whole_ns),
                      ". Nothing is known of the rest, which counts neither as work nor as idle.",
                      sampling.open_ended ? " The program may have gone on after the last." : "");
}

std::string StallNote(const Model& model) {
  const Sampling sampling = SamplingOf(model);
  if (sampling.windows == 0) return "";
  std::string note =
      absl::StrCat("Attaching and detaching took ", SampledTime(sampling.stalled_ns),
                   " in all, and ", SampledTime(sampling.longest_stall_ns), " at the longest.");
  if (sampling.stayed_attached > 0) {
    absl::StrAppend(&note, " gpuprof stayed attached after ",
                    Counted(sampling.stayed_attached, "window"), ".");
  }
  return note;
}

}  // namespace gpuprof::impl
