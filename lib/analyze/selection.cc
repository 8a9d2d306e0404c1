#include "lib/analyze/selection.h"

#include <algorithm>
#include <set>

#include "lib/analyze/absence.h"
#include "lib/analyze/extent_notes.h"
#include "lib/analyze/kernel_filter.h"
#include "lib/analyze/sampling.h"
#include "lib/base/short_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

Match From(bool condition) { return condition ? Match::kYes : Match::kNo; }

// Even if every one was lost.
bool TracedCalls(const Process& process) {
  const auto traced = [](const WindowInfo& window) {
    return (window.sources & Bit(Source::kApiCalls)) != 0;
  };
  return !process.calls.empty() ||
         std::any_of(process.windows.begin(), process.windows.end(), traced);
}

// Labels are no source of their own, so their loss is filed under others. Returns those.
Sources SourcesOfLostLabels(const Model& model) {
  Sources sources = 0;
  for (const Process& process : model.processes) {
    for (const WindowInfo& window : process.windows) {
      for (const Gap& gap : window.gaps) {
        if (StartsWith(gap.cause, "Memory labels were left out")) sources |= gap.sources;
      }
    }
  }
  return sources;
}

}  // namespace

Result<Selection> Selection::Make(std::shared_ptr<const Model> model,
                                  const internal::Criteria& criteria) {
  Selection selection;
  selection.model_ = std::move(model);
  selection.criteria_ = criteria;
  selection.filtered_ = criteria.from_ns || criteria.to_ns || !criteria.in.empty() ||
                        !criteria.during.empty() || criteria.kernel || criteria.memory ||
                        criteria.device || criteria.stream || criteria.thread;
  if (Status valid = ValidateInstances(criteria); !valid.ok()) return valid;
  if (criteria.from_ns && criteria.to_ns && *criteria.from_ns > *criteria.to_ns) {
    return Status(StatusCode::kInvalidArgument, "The time filter ends before it begins.",
                  "Give the earlier time first.");
  }
  if (criteria.kernel)
    selection.kernels_ = MatchKernels(selection.model_->kernel_names, *criteria.kernel);
  if (criteria.stream) selection.streams_.emplace(*selection.model_, *criteria.stream);
  selection.places_unsure_ = !criteria.instances.empty() && MayLackInstances(*selection.model_);
  if (!criteria.in.empty()) selection.needs_ |= Bit(Source::kAttribution);
  for (Status status : {selection.MatchRanges(criteria.in, selection.in_),
                        selection.MatchRanges(criteria.during, selection.during_),
                        selection.MatchLabels(), selection.MatchThread()}) {
    if (!status.ok()) return status;
  }
  return selection;
}

// A name's absence is a mistake only if the trace would have shown it.
Status Selection::UnlessExcused(Sources sources, const Status& absent) {
  if (!model_->part.has_every_name()) {
    name_notes_.push_back("In the part of the trace that was read: " + absent.cause());
    return {};
  }
  const Assessment coverage = Assess(*model_, sources);
  if (!coverage.known()) return {};
  if (!coverage.lower_bound) return absent;
  return {StatusCode::kFailedPrecondition,
          absent.cause() + " But the trace is partial: " + coverage.notes.front(), absent.remedy()};
}

Status Selection::MatchRanges(const std::vector<std::string>& globs,
                              std::vector<std::vector<bool>>& out) {
  for (const std::string& glob : globs) {
    needs_ |= RangeSourcesOf(*model_);
    Result<std::vector<bool>> shapes = MatchRangeShapes(*model_, glob);
    const Result<std::string> shortfall =
        shapes.ok() ? InstanceShortfall(*model_, glob, *shapes, InstanceSpanOf(criteria_, glob))
                    : Result<std::string>(shapes.status());
    if (!shortfall.ok()) {
      if (Status absent = UnlessExcused(RangeSourcesOf(*model_), shortfall.status()); !absent.ok())
        return absent;
    }
    if (!shortfall->empty()) name_notes_.push_back(*shortfall);
    out.push_back(*std::move(shapes));
    out.back().resize(model_->shapes.size());
  }
  return {};
}

Status Selection::MatchLabels() {
  if (!criteria_.memory) return {};
  const Sources lost_labels = SourcesOfLostLabels(*model_);
  needs_ |= Bit(Source::kAllocations) | lost_labels;
  labels_.resize(model_->names.size());
  std::set<std::uint32_t> seen;
  for (const Process& process : model_->processes) {
    for (const MemoryEvent& label : process.labels) seen.insert(model_->ShapeOf(label).name);
  }
  seen.erase(0);
  std::vector<std::string> names;
  for (const std::uint32_t name : seen) {
    labels_[name] = model_->names[name] == *criteria_.memory ||
                    GlobMatch(*criteria_.memory, model_->names[name]);
    if (!labels_[name]) names.push_back(model_->names[name]);
  }
  std::sort(names.begin(), names.end());
  if (names.size() < seen.size()) return {};
  return UnlessExcused(RangeSourcesOf(*model_) | lost_labels,
                       NeverOccurred("memory label", *criteria_.memory, names));
}

Status Selection::MatchThread() {
  if (!criteria_.thread) return {};
  needs_ |= Bit(Source::kAttribution);
  const auto seen = ThreadsIfUnmatched(*model_, *criteria_.thread);
  if (!seen) return {};
  return UnlessExcused(Bit(Source::kApiCalls), NeverOccurred("thread", *criteria_.thread, *seen));
}

bool Selection::IsBetweenWindows() const {
  if (!criteria_.from_ns || !criteria_.to_ns) return false;
  const auto on_clock = [&](std::int64_t ns) {
    return model_->origin_ns + std::min(ns, kEndOfTime - model_->origin_ns);
  };
  return LiesBetweenWindows(*model_, on_clock(*criteria_.from_ns), on_clock(*criteria_.to_ns));
}

Assessment Selection::Coverage(Sources sources) const {
  // A Unified Memory event may fall in kernels that were left out, as well as in a selected one.
  const bool by_kernel = criteria_.kernel && (sources & kUmSources) == 0;
  Assessment coverage = Assess(*model_, sources, [&](const WindowInfo& window, const Gap& gap) {
    return by_kernel && IsHarmlessFilterGap(window, gap, *criteria_.kernel);
  });
  if (IsBetweenWindows() && coverage.known()) {
    coverage.state = CoverageState::kPartial;
    coverage.lower_bound = true;
    coverage.notes.emplace_back(
        "That time lies between two of the trace's windows, and was not recorded.");
  }
  if (places_unsure_ && coverage.known()) {
    coverage.state = CoverageState::kPartial;
    coverage.lower_bound = coverage.unsure = true;
    coverage.notes.emplace_back(
        "Ranges may be missing, so the instances that were skipped or counted may be the wrong "
        "ones.");
  }
  return coverage;
}

std::vector<std::string> Selection::NarrowingNotes() const {
  std::vector<std::string> notes = name_notes_;
  const auto add = [&](std::string note) {
    if (!note.empty()) notes.push_back(std::move(note));
  };
  add(SeenShareNote(*model_));
  add(NoteOnSeparateSnapshots(*model_));
  if (criteria_.device) add(AbsentDeviceNote(*model_, *criteria_.device));
  if (streams_) add(streams_->note());
  for (std::string& note : CaptureNotes()) add(std::move(note));
  return notes;
}

std::vector<std::string> Selection::VerdictNotes() const {
  std::vector<std::string> notes = NarrowingNotes();
  for (std::string& note : NotesOnDroppedPast(*model_)) notes.push_back(std::move(note));
  return notes;
}

std::vector<std::string> Selection::CaptureNotes() const {
  if (model_->part.role == Part::Role::kOutline) return model_->part.narrowing_notes;
  std::vector<std::string> notes;
  const auto add = [&](std::string note) {
    if (!note.empty()) notes.push_back(std::move(note));
  };
  for (std::size_t i = 0; i < in_.size(); ++i) add(CaptureNote(*model_, criteria_.in[i], in_[i]));
  for (std::size_t i = 0; i < during_.size(); ++i)
    add(CaptureNote(*model_, criteria_.during[i], during_[i]));
  return notes;
}

std::string Selection::UnmatchedKernelNote() const {
  if (!criteria_.kernel) return "";
  const auto seen = NamesIfUnmatched(*model_, Kind::kKernel, *criteria_.kernel);
  return seen && !seen->empty() ? NeverOccurred("kernel", *criteria_.kernel, *seen).ToString() : "";
}

Match Selection::OnStream(const Process& process, const Event& work) const {
  return streams_ ? streams_->In(process).at(model_->ShapeOf(work).stream) : Match::kYes;
}

Match Selection::InTime(const Event& event) const {
  if (!criteria_.from_ns && !criteria_.to_ns) return Match::kYes;
  if (event.start == 0) return Match::kMaybe;
  const std::int64_t start = event.start - model_->origin_ns;
  return From(start <= criteria_.to_ns.value_or(INT64_MAX) &&
              start + event.duration() >= criteria_.from_ns.value_or(INT64_MIN));
}

Selection::Tester::Tester(const Selection& selection, const Process& process)
    : selection_(selection),
      process_(process),
      attributor_(selection.model(), process),
      has_calls_(TracedCalls(process)) {
  const internal::Criteria& criteria = selection.criteria_;
  for (std::size_t i = 0; i < criteria.in.size(); ++i)
    in_.push_back(selection.InMatcher(process, i));
  for (std::size_t i = 0; i < criteria.during.size(); ++i)
    during_.push_back(selection.DuringMatcher(process, i));
  if (criteria.thread) threads_.emplace(process, *criteria.thread);
  if (!criteria.memory) return;
  holders_.resize(process.memory.regions().size());
  for (const MemoryMap::Region& region : process.memory.regions()) {
    regions_.push_back(region.is_label && selection.labels_[region.label]);
    if (regions_.back() && region.parent != 0) holders_[region.parent] = true;
  }
}

Match Selection::Tester::JudgeOwn(Kind kind, const Event& event) const {
  if (!IsGpuWork(kind)) return Match::kYes;
  const Model& model = selection_.model();
  const internal::Criteria& criteria = selection_.criteria_;
  if (kind == Kind::kKernel && criteria.kernel &&
      !selection_.kernels_[model.kernel_name_index[event.shape]])
    return Match::kNo;
  if (criteria.device && *criteria.device != model.ShapeOf(event).device) return Match::kNo;
  return selection_.OnStream(process_, event);
}

Match Selection::Tester::JudgeOwn(Kind kind, const MemoryEvent& event) const {
  if (kind == Kind::kUm) return JudgeUm(event);
  if (kind != Kind::kAllocation && kind != Kind::kMetricSample) return Match::kYes;
  const internal::Criteria& criteria = selection_.criteria_;
  if (criteria.device && *criteria.device != selection_.model().ShapeOf(event).device)
    return Match::kNo;
  if (kind == Kind::kMetricSample) return Match::kYes;
  const std::uint32_t region = process_.memory.RegionOf(process_.allocations.IndexOf(event));
  return From(!criteria.memory || holders_[region]);
}

Match Selection::Tester::JudgeUm(const MemoryEvent& event) const {
  const internal::Criteria& criteria = selection_.criteria_;
  const Shape& shape = selection_.model().ShapeOf(event);
  const bool has_device = shape.type != kUmCpuFault && shape.type != kUmThrashing;
  if (has_device && criteria.device.value_or(shape.device) != shape.device) return Match::kNo;
  const std::size_t index = process_.um.IndexOf(event);
  Match match = Match::kYes;
  if (criteria.memory) {
    match = Consensus(process_.memory.SharesOf(index),
                      [&](const MemoryMap::Share& share) { return From(Takes(share.region)); });
    // A migration's bytes can be divided; a fault cannot.
    if (match == Match::kMaybe && IsMigration(shape.type)) match = Match::kYes;
    if (process_.memory.HasMoreShares(index)) match = Match::kMaybe;
  }
  if (!criteria.kernel && !criteria.stream) return match;
  if (process_.memory.HasMoreKernels(index)) return std::min(match, Match::kMaybe);
  return std::min(match, Consensus(process_.memory.KernelsOf(index), [&](std::uint32_t kernel) {
                    return JudgeOwn(Kind::kKernel, process_.kernels[kernel]);
                  }));
}

Match Selection::Tester::JudgeThread(Kind kind, const Event& event) {
  const Model& model = selection_.model();
  if (RowOf(kind).join == Join::kByTime) return Match::kYes;
  if (kind == Kind::kRange) return From(threads_->Has(model.ShapeOf(event).thread));
  return Consensus(attributor_.AllOf(kind, event), [&](const Origin& origin) {
    const bool one_call = origin.call != nullptr && origin.from == origin.to;
    return one_call ? From(threads_->Has(model.ShapeOf(*origin.call).thread)) : Match::kMaybe;
  });
}

Match Selection::Tester::JudgeRanges(Kind kind, const Event& event) {
  auto origins = attributor_.AllOf(kind, event);
  Match match = Match::kYes;
  for (const RangeMatcher& ranges : in_) {
    match = std::min(match,
                     Consensus(origins, [&](const Origin& origin) { return ranges.In(origin); }));
  }
  // With no calls at all, the time that it ran stands in for its launch.
  if (!has_calls_ && event.start != 0)
    origins = {{Origin::Basis::kTime, kNone, event.start, event.start}};
  for (const RangeMatcher& ranges : during_) {
    match = std::min(
        match, Consensus(origins, [&](const Origin& origin) { return ranges.During(origin); }));
  }
  return match;
}

Match Selection::Tester::JudgeWhenAndWhence(Kind kind, const Event& event, Match so_far) {
  Match match = std::min(so_far, selection_.InTime(event));
  if (match != Match::kNo && threads_) match = std::min(match, JudgeThread(kind, event));
  if (match == Match::kNo || (in_.empty() && during_.empty())) return match;
  return std::min(match, JudgeRanges(kind, event));
}

Match Selection::Tester::JudgeWhenAndWhence(Kind kind, const MemoryEvent& event, Match so_far) {
  const bool by_origin = !in_.empty() || !during_.empty() || threads_;
  if (by_origin && kind == Kind::kUm && process_.memory.HasMoreKernels(process_.um.IndexOf(event)))
    return std::min({so_far, selection_.InTime(event), Match::kMaybe});
  const Event& plain = event;
  return JudgeWhenAndWhence(kind, plain, so_far);
}

}  // namespace gpuprof::impl
