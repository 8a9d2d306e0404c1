#include "lib/analyze/selection.h"

#include <set>

#include "lib/analyze/assessment.h"

namespace gpuprof::impl {
namespace {

Match From(bool condition) { return condition ? Match::kYes : Match::kNo; }

// A name's absence is a mistake only if the trace would have shown it.
Status UnlessExcused(const Model& model, const Status& absent) {
  const Assessment ranges = Assess(model, RangeSourcesOf(model));
  if (!ranges.known()) return {};
  if (ranges.lower_bound)
    return {StatusCode::kFailedPrecondition,
            absent.cause() + " But the trace is partial: " + ranges.notes.front(), absent.remedy()};
  return absent;
}

}  // namespace

Result<Selection> Selection::Make(std::shared_ptr<const Model> model,
                                  const internal::Criteria& criteria) {
  Selection selection;
  selection.model_ = std::move(model);
  selection.criteria_ = criteria;
  selection.filtered_ = criteria.from_ns || criteria.to_ns || !criteria.in.empty() ||
                        !criteria.during.empty() || criteria.kernel || criteria.memory ||
                        criteria.device || criteria.stream;
  if (criteria.from_ns && criteria.to_ns && *criteria.from_ns > *criteria.to_ns) {
    return Status(StatusCode::kInvalidArgument, "The time filter ends before it begins.",
                  "Give the earlier time first.");
  }
  if (criteria.kernel) {
    for (const KernelName& name : selection.model_->kernel_names)
      selection.kernels_.push_back(name.Matches(*criteria.kernel));
  }
  if (!criteria.in.empty()) selection.needs_ |= Bit(Source::kAttribution);
  for (Status status :
       {selection.MatchRanges(criteria.in, selection.in_),
        selection.MatchRanges(criteria.during, selection.during_), selection.MatchLabels()}) {
    if (!status.ok()) return status;
  }
  return selection;
}

Status Selection::MatchRanges(const std::vector<std::string>& globs,
                              std::vector<std::vector<bool>>& out) {
  for (const std::string& glob : globs) {
    needs_ |= RangeSourcesOf(*model_);
    Result<std::vector<bool>> shapes = MatchRangeShapes(*model_, glob);
    if (Status absent = shapes.ok() ? Status() : UnlessExcused(*model_, shapes.status());
        !absent.ok())
      return absent;
    out.push_back(*std::move(shapes));
    out.back().resize(model_->shapes.size());
  }
  return {};
}

Status Selection::MatchLabels() {
  if (!criteria_.memory) return {};
  needs_ |= Bit(Source::kAllocations);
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
  return names.size() < seen.size()
             ? Status()
             : UnlessExcused(*model_, NeverOccurred("memory label", *criteria_.memory, names));
}

std::string Selection::UnmatchedKernelNote() const {
  if (kernels_.empty() || std::count(kernels_.begin(), kernels_.end(), true) > 0) return "";
  std::set<std::string> seen;
  for (const KernelName& name : model_->kernel_names) seen.insert(name.base);
  return NeverOccurred("kernel", *criteria_.kernel, {seen.begin(), seen.end()}).ToString();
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
      has_calls_(!process.calls.empty()) {
  for (const auto& shapes : selection.in_) in_.emplace_back(selection.model(), process, shapes);
  for (const auto& shapes : selection.during_)
    during_.emplace_back(selection.model(), process, shapes);
  if (!selection.criteria_.memory) return;
  holders_.resize(process.memory.regions().size());
  for (const MemoryMap::Region& region : process.memory.regions()) {
    regions_.push_back(region.is_label && selection.labels_[region.label]);
    if (regions_.back() && region.parent != 0) holders_[region.parent] = true;
  }
}

bool Selection::Tester::Keeps(Kind kind, const Event& event) {
  const Match match = Test(kind, event);
  if (match == Match::kMaybe) ++selection_.undecided_;
  return match == Match::kYes;
}

Match Selection::Tester::JudgeWork(Kind kind, const Event& work) const {
  const Model& model = selection_.model();
  const internal::Criteria& criteria = selection_.criteria_;
  const Shape& shape = model.ShapeOf(work);
  if (kind == Kind::kKernel && criteria.kernel &&
      !selection_.kernels_[model.kernel_name_index[work.shape]])
    return Match::kNo;
  return From(criteria.device.value_or(shape.device) == shape.device &&
              criteria.stream.value_or(shape.stream) == shape.stream);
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
  }
  if (!criteria.kernel && !criteria.stream) return match;
  return std::min(match, Consensus(process_.memory.KernelsOf(index), [&](std::uint32_t kernel) {
                    return JudgeWork(Kind::kKernel, process_.kernels[kernel]);
                  }));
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

Match Selection::Tester::Judge(Kind kind, const Event& event) {
  const Model& model = selection_.model();
  const internal::Criteria& criteria = selection_.criteria_;
  Match match = selection_.InTime(event);
  if (kind <= Kind::kMemset) match = std::min(match, JudgeWork(kind, event));
  if (kind == Kind::kUm) match = std::min(match, JudgeUm(static_cast<const MemoryEvent&>(event)));
  if (kind == Kind::kAllocation) {
    const std::uint32_t device = model.ShapeOf(event).device;
    const std::uint32_t region = process_.memory.RegionOf(
        process_.allocations.IndexOf(static_cast<const MemoryEvent&>(event)));
    match = std::min(match, From(criteria.device.value_or(device) == device &&
                                 (!criteria.memory || holders_[region])));
  }
  if (match == Match::kNo || (in_.empty() && during_.empty())) return match;
  return std::min(match, JudgeRanges(kind, event));
}

}  // namespace gpuprof::impl
