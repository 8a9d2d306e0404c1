// A part of a trace. Tables, expectations and exports all read records through one of these.
#pragma once

#include <gpuprof/filter.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/analyze/assessment.h"
#include "lib/analyze/range_matcher.h"
#include "lib/analyze/stream_choice.h"
#include "lib/analyze/thread_choice.h"

namespace gpuprof::impl {

class Selection {
 public:
  // Fails on a range, instance, thread or label that never occurred, unless the trace may simply
  // lack it.
  static Result<Selection> Make(std::shared_ptr<const Model> model,
                                const internal::Criteria& criteria);
  static Result<Selection> Make(const Trace& trace, const Filter& filter) {
    return Make(ModelOf(trace), internal::Access::Data(filter));
  }

  [[nodiscard]] const Model& model() const { return *model_; }
  [[nodiscard]] bool filtered() const { return filtered_; }
  [[nodiscard]] const internal::Criteria& criteria() const { return criteria_; }
  // The sources that the criteria rest on, beside those of the records.
  [[nodiscard]] Sources needs() const { return needs_; }
  // Coverage of these sources, less the gaps that cannot concern what is selected.
  [[nodiscard]] Assessment Coverage(Sources sources) const;
  // For each range, device or stream that selects less than it seems to: why.
  [[nodiscard]] std::vector<std::string> NarrowingNotes() const;
  // Of those, the ones for ranges in which a graph was captured.
  [[nodiscard]] std::vector<std::string> CaptureNotes() const;
  // NarrowingNotes, and what of the run's past the trace has dropped. A report says that apart.
  [[nodiscard]] std::vector<std::string> VerdictNotes() const;
  // Says so if the kernel glob matches no kernel at all; otherwise empty.
  [[nodiscard]] std::string UnmatchedKernelNote() const;
  // Whether the time filter alone keeps it.
  [[nodiscard]] Match InTime(const Event& event) const;
  // Whether the choice of stream alone keeps it.
  [[nodiscard]] Match OnStream(const Process& process, const Event& work) const;
  // For the chosen instances of the range that criteria().in, or .during, names at this index.
  [[nodiscard]] RangeMatcher InMatcher(const Process& process, std::size_t index) const {
    return {*model_, process, in_[index], InstanceSpanOf(criteria_, criteria_.in[index])};
  }
  [[nodiscard]] RangeMatcher DuringMatcher(const Process& process, std::size_t index) const {
    return {*model_, process, during_[index], InstanceSpanOf(criteria_, criteria_.during[index])};
  }
  // How many records ForEach has left out since the last call because it could not tell.
  std::uint64_t TakeUndecided() const { return std::exchange(undecided_, 0); }

  // Tests one process's records.
  class Tester {
   public:
    Tester(const Selection& selection, const Process& process);
    // E is the kind's type of event.
    template <class E>
    Match Test(Kind kind, const E& event) {
      if (!selection_.filtered_) return Match::kYes;
      return JudgeWhenAndWhence(kind, event, JudgeOwn(kind, event));
    }
    // As Test, where only a sure record counts. The others are tallied for TakeUndecided.
    template <class E>
    bool Keeps(Kind kind, const E& event) {
      const Match match = Test(kind, event);
      if (match == Match::kMaybe) ++selection_.undecided_;
      return match == Match::kYes;
    }
    // Whether `.Of` takes this region's share of an event.
    [[nodiscard]] bool Takes(std::uint32_t region) const {
      return regions_.empty() || regions_[region];
    }

   private:
    // By the record's own kernel, device, stream and memory.
    [[nodiscard]] Match JudgeOwn(Kind kind, const Event& event) const;
    [[nodiscard]] Match JudgeOwn(Kind kind, const MemoryEvent& event) const;
    [[nodiscard]] Match JudgeUm(const MemoryEvent& event) const;
    // Lowers `so_far` by the time filter, the thread and the ranges.
    Match JudgeWhenAndWhence(Kind kind, const Event& event, Match so_far);
    Match JudgeWhenAndWhence(Kind kind, const MemoryEvent& event, Match so_far);
    Match JudgeThread(Kind kind, const Event& event);
    Match JudgeRanges(Kind kind, const Event& event);

    const Selection& selection_;
    const Process& process_;
    Attributor attributor_;
    std::vector<RangeMatcher> in_, during_;
    std::optional<ThreadChoice> threads_;
    std::vector<bool> regions_;  // the matching labels
    std::vector<bool> holders_;  // the allocations that have one
    bool has_calls_;
  };

  // Calls fn(event) for a process's selected records of a kind. E is the kind's type of event.
  template <class E = Event, class F>
  void ForEach(const Process& process, Kind kind, F fn) const {
    Tester tester(*this, process);
    for (const E& event : process.Of<E>(kind)) {
      if (model_->part.Owns(event) && (!filtered_ || tester.Keeps(kind, event))) fn(event);
    }
  }
  // Calls fn(process, event) for those of every process.
  template <class E = Event, class F>
  void ForEach(Kind kind, F fn) const {
    for (const Process& process : model_->processes) {
      ForEach<E>(process, kind, [&](const E& event) { fn(process, event); });
    }
  }
  // Calls fn(kind, event) for a process's kernels, copies and memsets, in order of their starts.
  template <class F>
  void ForEachWork(const Process& process, F fn) const {
    ForAllWork(process, [&](Kind kind, const Event& work, bool selected) {
      if (selected) fn(kind, work);
    });
  }
  // Calls fn(kind, event, selected) for all the work of the selected devices: a GPU that runs what
  // the filter left out is not idle.
  template <class F>
  void ForAllWork(const Process& process, F fn) const {
    Tester tester(*this, process);
    std::array<const Event*, 3> next = {process.kernels.begin(), process.copies.begin(),
                                        process.memsets.begin()};
    const std::array<const Event*, 3> ends = {process.kernels.end(), process.copies.end(),
                                              process.memsets.end()};
    while (next != ends) {
      std::size_t first = 0;
      while (next[first] == ends[first]) ++first;
      for (std::size_t i = first + 1; i < next.size(); ++i) {
        if (next[i] != ends[i] && next[i]->start < next[first]->start) first = i;
      }
      const Event& event = *next[first]++;
      if (!model_->part.Owns(event)) continue;
      if (criteria_.device && *criteria_.device != model_->ShapeOf(event).device) continue;
      fn(kGpuKinds[first], event, !filtered_ || tester.Keeps(kGpuKinds[first], event));
    }
  }

 private:
  Status MatchRanges(const std::vector<std::string>& globs, std::vector<std::vector<bool>>& out);
  Status UnlessExcused(Sources sources, const Status& absent);
  Status MatchLabels();
  Status MatchThread();
  // Whether the time filter asks only for time that was not recorded.
  [[nodiscard]] bool IsBetweenWindows() const;

  std::shared_ptr<const Model> model_;
  internal::Criteria criteria_;
  bool filtered_ = false;
  Sources needs_ = 0;
  std::vector<bool> kernels_;                   // by kernel name
  std::vector<bool> labels_;                    // by name
  std::vector<std::vector<bool>> in_, during_;  // by shape
  std::optional<StreamChoice> streams_;
  std::vector<std::string> name_notes_;
  bool places_unsure_ = false;  // instances are chosen by their place, and some may be lost
  mutable std::uint64_t undecided_ = 0;
};

// Yes or no if every one of an event's origins agrees.
template <class Items, class F>
Match Consensus(const Items& items, F judge) {
  bool all = true;
  bool any = false;
  for (const auto& item : items) {
    const Match match = judge(item);
    all = all && match == Match::kYes;
    any = any || match != Match::kNo;
  }
  if (!any) return Match::kNo;
  return all ? Match::kYes : Match::kMaybe;
}

}  // namespace gpuprof::impl
