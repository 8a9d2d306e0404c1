#include "lib/analyze/assessment.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/job_coverage.h"
#include "lib/base/text.h"

namespace gpuprof {
namespace impl {
namespace {

bool HasData(CoverageState state) {
  return state == CoverageState::kComplete || state == CoverageState::kPartial;
}

std::string NameSources(Sources sources) {
  constexpr Sources kUsual = kCuptiSources & kOriginalSources;
  if ((sources & kUsual) == kUsual) return "All sources";
  std::vector<std::string> names;
  const bool all_um = (sources & kUmSources) == kUmSources;
  const Sources one_by_one = all_um ? sources & ~kUmSources : sources;
  for (const SourceRow& row : kSourceTable) {
    if ((one_by_one & Bit(row.source)) != 0) names.emplace_back(row.name);
  }
  if (all_um) names.emplace_back("Unified Memory");
  std::string text = absl::StrJoin(names, ", ");
  text[0] = absl::ascii_toupper(static_cast<unsigned char>(text[0]));
  return text;
}

bool NoGap(const WindowInfo& /*window*/, const Gap& /*gap*/) { return false; }

// Calls fn(gap) for each of a window's gaps, and for the sources that it does not mention at all.
template <class F>
void ForEachGap(const WindowInfo& window, GapTest ignored, F fn) {
  Sources silent = kAllSources & ~window.sources;
  for (const Gap& gap : window.gaps) {
    if (gap.state == CoverageState::kOff || gap.state == CoverageState::kUnavailable)
      silent &= ~gap.sources;
  }
  for (Gap gap : window.gaps) {
    if (ignored(window, gap)) continue;
    // What was never recorded cannot also be partial.
    if (HasData(gap.state)) gap.sources &= window.sources;
    fn(gap);
  }
  if (silent == 0) return;
  for (const SourceRow& row : kSourceTable) {
    if ((silent & Bit(row.source)) == 0) continue;
    fn(Gap{Bit(row.source), CoverageState::kOff,
           "The program that wrote this trace did not record it.", row.turn_on});
  }
}

// Calls fn(window), but not for one that would only say again what the one before it did. Most of
// a long series are such.
template <class F>
void ForEachTellingWindow(const Process& process, F fn) {
  const auto repeats = [](const Gap& a, const Gap& b) {
    return a.records == 0 && b.records == 0 &&
           std::tie(a.sources, a.state, a.effect, a.cause, a.remedy) ==
               std::tie(b.sources, b.state, b.effect, b.cause, b.remedy);
  };
  const WindowInfo* told = nullptr;
  for (const WindowInfo& window : process.windows) {
    const bool same = told != nullptr && told->sources == window.sources &&
                      told->kernel_filter == window.kernel_filter &&
                      std::equal(told->gaps.begin(), told->gaps.end(), window.gaps.begin(),
                                 window.gaps.end(), repeats);
    if (same) continue;
    told = &window;
    fn(window);
  }
}

// Combines the states of several sources in several windows.
class Tally {
 public:
  void Add(const WindowInfo& window, Sources sources, GapTest ignored = NoGap) {
    Sources absent = 0;
    ForEachGap(window, ignored, [&](const Gap& gap) {
      if ((gap.sources & sources) == 0) return;
      Add(gap.state);
      if (!HasData(gap.state)) absent |= gap.sources;
    });
    if ((sources & ~absent) != 0) data_ = true;
  }
  void Add(CoverageState state) {
    // "Unavailable" says more than "off".
    if (worst_ != CoverageState::kUnavailable)
      worst_ = state == CoverageState::kUnavailable ? state : std::max(worst_, state);
  }
  [[nodiscard]] CoverageState state() const {
    if (data_) return std::min(worst_, CoverageState::kPartial);
    return worst_ == CoverageState::kOff ? worst_ : CoverageState::kUnavailable;
  }

 private:
  CoverageState worst_ = CoverageState::kComplete;
  bool data_ = false;
};

// The same gap in many windows and processes, as one.
struct Merged {
  Gap gap;
  std::vector<std::string> processes;
};

class Gaps {
 public:
  explicit Gaps(Sources sources) : sources_(sources) {}

  void Add(const Gap& gap, const std::string& process = {}) {
    if ((gap.sources & sources_) == 0) return;
    const auto [entry, added] =
        index_.try_emplace({gap.state, gap.cause, gap.remedy}, merged_.size());
    if (added) merged_.push_back({{0, gap.state, gap.cause, gap.remedy, 0, gap.effect}, {}});
    Merged& merged = merged_[entry->second];
    merged.gap.sources |= gap.sources & sources_;
    merged.gap.records += gap.records;
    if (!process.empty() && (merged.processes.empty() || merged.processes.back() != process))
      merged.processes.push_back(process);
    const bool one_source = (gap.sources & (gap.sources - 1)) == 0;
    if (gap.state == CoverageState::kComplete || gap.effect == Gap::Effect::kDetail) return;
    if (one_source && gap.records > 0) {
      lost_ += gap.records;
    } else {
      lost_known_ = false;
    }
  }
  void Add(const Model& model, GapTest ignored = NoGap) {
    for (const Gap& gap : model.gaps) Add(gap);
    for (const Process& process : model.processes) {
      const std::string label = model.processes.size() > 1 ? process.Label() : "";
      ForEachTellingWindow(process, [&](const WindowInfo& window) {
        ForEachGap(window, ignored, [&](const Gap& gap) { Add(gap, label); });
      });
    }
    processes_ = model.processes.size();
  }

  [[nodiscard]] const std::vector<Merged>& merged() const { return merged_; }
  [[nodiscard]] std::optional<std::uint64_t> lost() const {
    return lost_known_ ? std::optional(lost_) : std::nullopt;
  }

  // The cause, with how many records it concerns and where.
  [[nodiscard]] std::string Cause(const Merged& merged) const {
    constexpr std::size_t kNamed = 8;
    std::vector<std::string> details;
    const std::string& cause = merged.gap.cause;
    const std::string count = WithCommas(static_cast<std::int64_t>(merged.gap.records));
    if (merged.gap.records > 0 && !StartsWith(cause, count + " "))
      details.push_back(Counted(merged.gap.records, "record"));
    if (merged.processes.size() < processes_) {
      details.insert(details.end(), merged.processes.begin(),
                     merged.processes.begin() +
                         static_cast<std::ptrdiff_t>(std::min(kNamed, merged.processes.size())));
      if (merged.processes.size() > kNamed)
        details.push_back(absl::StrCat("and ", merged.processes.size() - kNamed, " more"));
    }
    return details.empty() ? cause : absl::StrCat(cause, " (", absl::StrJoin(details, ", "), ")");
  }

 private:
  Sources sources_;
  std::vector<Merged> merged_;
  std::map<std::tuple<CoverageState, std::string, std::string>, std::size_t> index_;
  std::size_t processes_ = 0;
  std::uint64_t lost_ = 0;
  bool lost_known_ = true;
};

CoverageState StateOf(const Model& model, Sources sources, GapTest ignored = NoGap) {
  Tally tally;
  for (const Gap& gap : model.gaps) {
    if ((gap.sources & sources) != 0) tally.Add(gap.state);
  }
  for (const Process& process : model.processes) {
    ForEachTellingWindow(process,
                         [&](const WindowInfo& window) { tally.Add(window, sources, ignored); });
  }
  return tally.state();
}

// A trace as a whole does not fall short for lack of a source that is off unless asked for.
Sources ExpectedSources(const Model& model) {
  Sources expected = kDefaultSources;
  for (const Process& process : model.processes) {
    for (const WindowInfo& window : process.windows) {
      expected |= window.sources;
      for (const Gap& gap : window.gaps)
        expected |= gap.state == CoverageState::kUnavailable ? gap.sources : 0;
    }
  }
  return expected;
}

SourceCoverage Describe(Source source, CoverageState state, const Gaps& gaps) {
  SourceCoverage coverage{source, state, gaps.lost(), "", ""};
  if (state == CoverageState::kComplete) coverage.reason = RowOf(source).basis;
  for (const Merged& merged : gaps.merged()) {
    absl::StrAppend(&coverage.reason, coverage.reason.empty() ? "" : " ", gaps.Cause(merged));
    if (coverage.remedy.empty() && merged.gap.state != CoverageState::kComplete)
      coverage.remedy = merged.gap.remedy;
  }
  return coverage;
}

}  // namespace

const char* NameOf(Source source) { return RowOf(source).name; }
const char* KeyOf(Source source) { return RowOf(source).key; }
const char* NameOf(CoverageState state) {
  return std::array{"complete", "partial", "unavailable", "off"}[static_cast<std::size_t>(state)];
}

Assessment Assess(const Model& model, Sources sources) { return Assess(model, sources, NoGap); }

Assessment Assess(const Model& model, Sources sources, GapTest ignored) {
  constexpr std::size_t kMaxNotes = 12;
  if (sources == kAllSources) sources = ExpectedSources(model);
  Assessment assessment;
  assessment.state = StateOf(model, sources, ignored);
  Gaps gaps(sources);
  gaps.Add(model, ignored);
  for (const Merged& merged : gaps.merged()) {
    const Gap& gap = merged.gap;
    const std::string text =
        absl::StrCat(gaps.Cause(merged), gap.remedy.empty() ? "" : " ", gap.remedy);
    if (gap.state == CoverageState::kComplete) {
      if (assessment.remarks.size() < kMaxNotes) assessment.remarks.push_back(text);
      continue;
    }
    if (assessment.notes.size() < kMaxNotes)
      assessment.notes.push_back(
          absl::StrCat(NameSources(gap.sources), ": ", NameOf(gap.state), ". ", text));
    if (assessment.notes.size() == kMaxNotes)
      assessment.notes.emplace_back("The coverage report may list more.");
    assessment.lower_bound |= gap.effect != Gap::Effect::kDetail;
    assessment.unsure |= gap.effect == Gap::Effect::kUnsure;
    assessment.bad_times |= gap.effect == Gap::Effect::kDetail && gap.records == 0;
  }
  if (!assessment.known() && assessment.notes.empty())
    assessment.notes.emplace_back("The trace holds no recording.");
  return assessment;
}

CoverageState StateOf(const Process& process, Sources sources) {
  Tally tally;
  ForEachTellingWindow(process, [&](const WindowInfo& window) { tally.Add(window, sources); });
  return tally.state();
}

Sources RangeSourcesOf(const Model& model) {
  for (const Source source : {Source::kNvtx, Source::kRanges}) {
    const Sources other = kRangeSources & ~Bit(source);
    if (StateOf(model, Bit(source)) == CoverageState::kOff &&
        StateOf(model, other) != CoverageState::kOff)
      return other;
  }
  return kRangeSources;
}

std::vector<std::string> MutedCalls(const Model& model) {
  std::set<std::string> calls;
  for (const Process& process : model.processes) {
    for (const WindowInfo& window : process.windows)
      calls.insert(window.muted_calls.begin(), window.muted_calls.end());
  }
  return {calls.begin(), calls.end()};
}

std::vector<SourceCoverage> CoverageOf(const Process& process) {
  std::vector<SourceCoverage> sources;
  for (const SourceRow& row : kSourceTable) {
    Gaps gaps(Bit(row.source));
    ForEachTellingWindow(process, [&](const WindowInfo& window) {
      ForEachGap(window, NoGap, [&](const Gap& gap) { gaps.Add(gap); });
    });
    sources.push_back(Describe(row.source, StateOf(process, Bit(row.source)), gaps));
  }
  return sources;
}

Coverage OverallCoverageOf(const Model& model) {
  Coverage coverage;
  for (const SourceRow& row : kSourceTable) {
    Gaps gaps(Bit(row.source));
    gaps.Add(model);
    coverage.overall.push_back(Describe(row.source, StateOf(model, Bit(row.source)), gaps));
  }
  coverage.muted_calls = MutedCalls(model);
  return coverage;
}

Coverage CoverageOf(const Model& model) {
  Coverage coverage = OverallCoverageOf(model);
  for (const Process& process : model.processes) {
    for (const WindowInfo& window : process.windows) {
      coverage.windows.push_back({process.info.host, process.info.pid, process.info.rank, {}});
      for (const SourceRow& row : kSourceTable) {
        Gaps gaps(Bit(row.source));
        ForEachGap(window, NoGap, [&](const Gap& gap) { gaps.Add(gap); });
        Tally tally;
        tally.Add(window, Bit(row.source));
        coverage.windows.back().sources.push_back(Describe(row.source, tally.state(), gaps));
      }
    }
  }
  return coverage;
}

}  // namespace impl

Coverage CoverageOf(const Trace& trace) { return impl::CoverageOf(*impl::ModelOf(trace)); }

std::ostream& operator<<(std::ostream& out, const SourceCoverage& coverage) {
  out << impl::NameOf(coverage.source) << ": " << impl::NameOf(coverage.state) << ". "
      << coverage.reason;
  return coverage.remedy.empty() ? out : out << ' ' << coverage.remedy;
}

std::ostream& operator<<(std::ostream& out, const Coverage& coverage) {
  for (const SourceCoverage& source : coverage.overall) out << source << '\n';
  return out;
}

}  // namespace gpuprof
