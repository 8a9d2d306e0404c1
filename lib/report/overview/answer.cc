#include "lib/report/overview/answer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/sampling.h"
#include "lib/report/overview/limit_evidence.h"
#include "lib/report/overview/range_spread.h"
#include "lib/report/overview/wording.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMostListed = 8;

std::string ListSome(std::vector<std::string> texts) {
  const std::size_t rest = texts.size() - std::min(texts.size(), kMostListed);
  texts.resize(texts.size() - rest);
  return absl::StrJoin(texts, ", ") + (rest > 0 ? absl::StrCat(" and ", rest, " more") : "");
}

bool AllocatesManagedMemory(const Model& model) {
  return std::any_of(model.names.begin(), model.names.end(), [](const std::string& name) {
    return StartsWith(name, "cudaMallocManaged") || StartsWith(name, "cuMemAllocManaged");
  });
}

bool MayHaveSeveralDevices(const Model& model) {
  return std::any_of(model.shapes.begin(), model.shapes.end(),
                     [](const Shape& shape) { return shape.device != 0; });
}

// If work may be missing, the share is a lower bound, and "under 0.1%" would be an upper one.
std::string BusyShare(const TimeSplit& split) {
  std::string share = ShareText(split.busy_ns, split.wall_ns);
  if (split.work == CoverageState::kComplete || StartsWith(share, "over")) return share;
  return split.busy_ns == 0 || StartsWith(share, "under") ? "an unknown part" : "at least " + share;
}

class AnswerWriter {
 public:
  AnswerWriter(const Selection& selection, const Selection& devices,
               const std::vector<ProcessRun>& runs)
      : selection_(selection), devices_(devices) {
    for (const ProcessRun& run : runs)
      (run.whole.split.busy_ns > 0 ? working_ : others_).push_back(&run);
    if (working_.empty()) working_.swap(others_);
    for (const ProcessRun* run : working_) {
      main_.Add(run->main().split);
      whole_.Add(run->whole.split);
    }
    // The details are those of the longest run that has the limit of them all.
    const auto rank = [limit = main_.Limiting()](const ProcessRun* run) {
      return std::pair(run->main().split.Limiting() == limit, run->main().split.wall_ns);
    };
    lead_ = *std::max_element(working_.begin(), working_.end(),
                              [&](auto* a, auto* b) { return rank(a) < rank(b); });
    if (!HasParts()) main_ = whole_;  // which the lines then speak of
  }

  [[nodiscard]] std::vector<Answer::Line> Lines() const {
    std::vector<Answer::Line> lines;
    const auto add = [&](const char* label, std::string text) {
      if (!text.empty()) lines.push_back({label, std::move(text)});
    };
    add("Wall time", WallTime());
    add("Stalls", StallNote(selection_.model()));
    add("GPU busy", Busy());
    add("Limited by", Limiting());
    add("Time split", Shares());
    add("Processes", Differences());
    if (HasParts() && IsLong(lead_->set_up)) add("Set-up", Aside(lead_->set_up));
    // A long exit is usual, and only its GPU work is news.
    const bool works_on = lead_->wind_down.split.busy_ns > lead_->main().split.busy_ns / 4;
    if (HasParts() && IsLong(lead_->wind_down) && works_on)
      add("Afterwards", Aside(lead_->wind_down));
    for (const std::string& text : DescribeRepeatedRanges(selection_, devices_, *lead_->process))
      add("Range", InLead() + text);
    return lines;
  }

 private:
  // Whether enough lies outside the steady state to speak of.
  [[nodiscard]] bool HasParts() const {
    return lead_->has_steady_part() && main_.wall_ns < whole_.wall_ns - whole_.wall_ns / 100;
  }
  [[nodiscard]] bool IsSampled() const {
    return lead_->process->windows.back().sampled.has_value();
  }
  [[nodiscard]] std::string Whole() const {
    if (selection_.filtered()) return "the selected time";
    return IsSampled() ? "the sampled time" : "the whole run";
  }
  [[nodiscard]] std::string Main() const {
    if (!HasParts()) return Whole();
    return lead_->steady.repeats ? "the steady state" : "the time from first GPU work to last";
  }
  [[nodiscard]] std::string InLead() const {
    return working_.size() + others_.size() > 1 ? "In " + lead_->process->Label() + ": " : "";
  }

  [[nodiscard]] std::string WallTime() const {
    std::string text = InLead() + TimeText(lead_->whole.split.wall_ns);
    const std::size_t stretches =
        IsSampled() ? lead_->process->windows.size() : lead_->whole.time.spans().size();
    if (selection_.filtered()) text += " within the filter";
    if (stretches > 1 && !selection_.filtered())
      absl::StrAppend(&text, " in ", Counted(stretches, "window"));
    const bool steady = lead_->has_steady_part() && lead_->steady.repeats;
    if (!HasParts()) return text + (steady ? ", in a steady state." : ".");
    std::vector<std::string> parts;
    const auto add = [&](const RunPart& part, const char* what) {
      if (&part == &lead_->steady_part || part.split.wall_ns > lead_->whole.split.wall_ns / 200)
        parts.push_back(TimeText(part.split.wall_ns) + what);
    };
    add(lead_->set_up, " of set-up");
    add(lead_->steady_part,
        lead_->steady.repeats ? " of steady state" : " from first GPU work to last");
    add(lead_->wind_down, " afterwards");
    return absl::StrCat(text, " (", absl::StrJoin(parts, ", "), ").");
  }

  [[nodiscard]] std::string Busy() const {
    if (!main_.has_work()) return "unknown, since GPU work was not recorded.";
    const bool all = main_.work == CoverageState::kComplete;
    if (whole_.busy_ns == 0)
      return all ? "0%. The GPU did no work." : "unknown, since records are missing.";
    std::string text = absl::StrCat(BusyShare(main_), " of ", Main());
    if (HasParts()) absl::StrAppend(&text, ", and ", BusyShare(whole_), " of ", Whole());
    if (working_.size() > 1) absl::StrAppend(&text, ", over ", Counted(working_.size(), "process"));
    return text + "." + BusyDevices();
  }

  [[nodiscard]] std::string BusyDevices() const {
    struct Load {
      std::int64_t until = 0, ns = 0;
    };
    if (!MayHaveSeveralDevices(devices_.model())) return "";
    std::map<std::uint32_t, Load> loads;
    const RunPart& part = lead_->main();
    devices_.ForEachWork(*lead_->process, [&](Kind, const Event& work) {
      if (!work.timed()) return;
      Load& load = loads[devices_.model().ShapeOf(work).device];
      load.ns += part.time.Between(std::max(load.until, work.start), work.end);
      load.until = std::max(load.until, work.end);
    });
    if (loads.size() < 2) return "";
    std::vector<std::string> texts;
    texts.reserve(loads.size());
    for (const auto& [device, load] : loads)
      texts.push_back(absl::StrCat("GPU ", device, " ", ShareText(load.ns, part.split.wall_ns)));
    return absl::StrCat(" That is while any GPU worked. ", InLead(), ListSome(texts), ".");
  }

  [[nodiscard]] std::string Limiting() const {
    const std::optional<Limit> limit = main_.Limiting();
    if (!limit) {
      if (main_.work != CoverageState::kComplete) return "unknown, since GPU work may be missing.";
      return "unknown. The GPU is mostly idle, and to tell why takes all the API calls.";
    }
    std::string text = absl::StrCat(
        NameOf(*limit), *limit >= Limit::kByLaunches ? ", leaving the GPU idle for " : ", taking ",
        ShareText(main_[*limit], main_.wall_ns), " of ", Main(), ".");
    const std::string evidence = EvidenceFor(*limit, devices_, *lead_->process, lead_->main());
    if (!evidence.empty()) absl::StrAppend(&text, " ", InLead(), evidence);
    const bool may_hide_paging = !main_.has_paging && *limit != Limit::kByMigrations;
    if (may_hide_paging && AllocatesManagedMemory(devices_.model()))
      text +=
          " Page faults of its managed memory, which the trace may lack, could be part of that.";
    return text;
  }

  [[nodiscard]] std::string Shares() const {
    if (!main_.has_work() || whole_.busy_ns == 0) return "";
    std::vector<Limit> limits(kLimits.begin(), kLimits.end());
    std::stable_sort(limits.begin(), limits.end(),
                     [&](Limit a, Limit b) { return main_[a] > main_[b]; });
    std::vector<std::string> texts;
    std::int64_t unknown_ns = 0;
    const std::int64_t least_ns = std::max<std::int64_t>(1, main_.wall_ns / 200);
    for (const Limit limit : limits) {
      if (!main_.Knows(limit)) {
        AddTo(unknown_ns, main_[limit]);
      } else if (main_[limit] >= least_ns) {
        texts.push_back(absl::StrCat(NameOf(limit), " ", ShareText(main_[limit], main_.wall_ns)));
      }
    }
    if (unknown_ns >= least_ns) texts.push_back("unknown " + ShareText(unknown_ns, main_.wall_ns));
    return texts.size() > 1 ? absl::StrJoin(texts, ", ") + "." : "";
  }

  [[nodiscard]] std::string Differences() const {
    std::vector<std::string> sentences;
    const auto busy = [](const ProcessRun* run) {
      const TimeSplit& split = run->main().split;
      return static_cast<double>(split.busy_ns) /
             static_cast<double>(std::max<std::int64_t>(1, split.wall_ns));
    };
    const auto with_share = [](const ProcessRun* run) {
      const TimeSplit& split = run->main().split;
      return absl::StrCat(ShareText(split.busy_ns, split.wall_ns), " (", run->process->Label(),
                          ")");
    };
    if (working_.size() > 1 && main_.work == CoverageState::kComplete && whole_.busy_ns > 0) {
      const auto [least, most] = std::minmax_element(
          working_.begin(), working_.end(), [&](auto* a, auto* b) { return busy(a) < busy(b); });
      sentences.push_back(
          absl::StrCat("Busy from ", with_share(*least), " to ", with_share(*most), "."));
    }
    std::vector<std::string> unlike;
    for (const ProcessRun* run : working_) {
      const std::optional<Limit> limit = run->main().split.Limiting();
      if (limit && limit != main_.Limiting())
        unlike.push_back(absl::StrCat(run->process->Label(), " by ", NameOf(*limit)));
    }
    if (!unlike.empty()) sentences.push_back("Limited otherwise: " + ListSome(unlike) + ".");
    std::vector<std::string> idle;
    idle.reserve(others_.size());
    for (const ProcessRun* run : others_) idle.push_back(run->process->Label());
    if (!idle.empty())
      sentences.push_back("Left out, with no GPU work on record: " + ListSome(idle) + ".");
    return absl::StrJoin(sentences, " ");
  }

  [[nodiscard]] bool IsLong(const RunPart& part) const {
    return part.split.wall_ns >= lead_->whole.split.wall_ns / 10;
  }

  [[nodiscard]] std::string Aside(const RunPart& part) const {
    std::string text = absl::StrCat(
        InLead(), ShareText(part.split.wall_ns, lead_->whole.split.wall_ns), " of ", Whole());
    std::vector<std::string> shares;
    for (const Limit limit : {Limit::kByKernels, Limit::kByCopies, Limit::kByMigrations}) {
      if (part.split[limit] > part.split.wall_ns / 100)
        shares.push_back(absl::StrCat(TimeText(part.split[limit]), " of ", NameOf(limit)));
    }
    if (!shares.empty()) absl::StrAppend(&text, ", with ", absl::StrJoin(shares, " and "));
    const std::string calls = LongestCalls(devices_, *lead_->process, part);
    if (!calls.empty()) return absl::StrCat(text, ". Longest calls: ", calls, ".");
    return text + (part.split.has_all_calls ? ". No CUDA call takes much of it." : ".");
  }

  const Selection& selection_;
  const Selection& devices_;
  std::vector<const ProcessRun*> working_, others_;
  const ProcessRun* lead_ = nullptr;
  TimeSplit main_, whole_;
};

}  // namespace

std::vector<Answer::Line> AnswerFor(const Selection& selection, const Selection& devices,
                                    const std::vector<ProcessRun>& runs) {
  if (runs.empty()) return {};
  return AnswerWriter(selection, devices, runs).Lines();
}

}  // namespace gpuprof::impl
