#include "lib/analyze/outline.h"

#include <algorithm>
#include <string>

#include "lib/analyze/assemble.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// What a filter or a report may look up in a record, without what varies from one to the next.
Shape SortOf(const Model& model, Kind kind, const Event& event, bool names_ranges) {
  const Shape& shape = model.ShapeOf(event);
  Shape sort;
  // Programs number their ranges' names without end. The summary asks only about NCCL's.
  const bool named_range =
      kind == Kind::kRange && (names_ranges || StartsWith(model.NameOf(event), "nccl"));
  if (kind == Kind::kKernel || kind == Kind::kCall || named_range) {
    sort.name = shape.name;
    sort.domain = shape.domain;
    sort.demangled = shape.demangled;
    sort.short_name = shape.short_name;
  }
  sort.type = shape.type;
  sort.thread = shape.thread;
  sort.device = shape.device;
  sort.context = shape.context;
  sort.stream = shape.stream;
  return sort;
}

bool IsSameGap(const Gap& a, const Gap& b) {
  return a.sources == b.sources && a.state == b.state && a.cause == b.cause;
}

}  // namespace

void DoubtAllocations(const ProcessPlan& plan, Process& process) {
  constexpr Sources kAllocations = Bit(Source::kAllocations);
  std::vector<const Gap*> recorded;
  for (const WindowInfo& window : plan.process->windows) {
    for (const Gap& gap : window.gaps) {
      if (gap.sources == kAllocations) recorded.push_back(&gap);
    }
  }
  const auto was_found = [&](const Gap& gap) {
    return gap.sources == kAllocations &&
           std::none_of(recorded.begin(), recorded.end(),
                        [&](const Gap* other) { return IsSameGap(gap, *other); });
  };
  for (WindowInfo& window : process.windows) {
    std::vector<Gap>& gaps = window.gaps;
    gaps.erase(std::remove_if(gaps.begin(), gaps.end(), was_found), gaps.end());
  }
  const std::uint64_t records = [&] {
    std::uint64_t rows = 0;
    for (const Extent& extent : plan.extents->Of(Kind::kAllocation).all()) rows += extent.rows;
    return rows;
  }();
  if (records == 0) return;
  process.windows.front().Add(
      {kAllocations, CoverageState::kPartial,
       "The trace was read in parts, so it was not searched for memory that CUPTI hides, such as "
       "that of a graph's memory nodes.",
       "Raise GPUPROF_READ_LIMIT to read it whole.", records, Gap::Effect::kDetail});
}

OutlineBuilder::OutlineBuilder(const std::vector<ProcessPlan>& plans,
                               const internal::Criteria& criteria)
    : plans_(plans),
      names_ranges_(!criteria.in.empty() || !criteria.during.empty()),
      tallies_(plans.size()) {}

void OutlineBuilder::CountBooks(const Model& slice) {
  tallies_[slice.part.process].books.Count(slice, slice.processes.front());
}

void OutlineBuilder::NoteTheRest(Model& slice, const Selection& selection) {
  Process& process = slice.processes.front();
  const std::size_t place = slice.part.process;
  if (outline_->processes.size() == place) {
    Process& first = outline_->processes.emplace_back();
    first.stream_id = process.stream_id;
    first.info = process.info;
    first.windows = process.windows;
    sorts_.clear();
  } else {
    AddGaps(process, outline_->processes.back());
  }
  AddSorts(slice, outline_->processes.back());
  tallies_[place].failures.Add(slice, process);
  if (!plans_[place].extents->Of(Kind::kUm).empty())
    tallies_[place].migrations.Follow(slice, process);
  std::vector<std::string>& notes = outline_->part.narrowing_notes;
  for (std::string& note : selection.CaptureNotes()) {
    if (std::count(notes.begin(), notes.end(), note) == 0) notes.push_back(std::move(note));
  }
}

// The gaps that a slice has found count no records, or else the same ones in every slice.
void OutlineBuilder::AddGaps(const Process& slice, Process& outline) {
  for (std::size_t i = 0; i < slice.windows.size(); ++i) {
    std::vector<Gap>& known = outline.windows[i].gaps;
    // A new one goes ahead of those that it precedes in the slice, as it would in a whole read.
    auto next = known.end();
    for (auto gap = slice.windows[i].gaps.rbegin(); gap != slice.windows[i].gaps.rend(); ++gap) {
      const auto same = std::find_if(known.begin(), known.end(),
                                     [&](const Gap& other) { return IsSameGap(*gap, other); });
      next = same != known.end() ? same : known.insert(next, *gap);
    }
  }
}

void OutlineBuilder::AddSorts(const Model& slice, Process& outline) {
  for (const KindRow& row : kKindTable) {
    std::vector<std::uint32_t> fresh;  // the outline's shapes
    WithRecords(slice.processes.front(), row.kind, [&](const auto& records) {
      std::vector<std::uint8_t> seen(records.empty() ? 0 : slice.shapes.size());
      for (const Event& event : records) {
        if (seen[event.shape] != 0 || !slice.part.Owns(event)) continue;
        seen[event.shape] = 1;
        const std::uint32_t sort =
            shapes_.Intern(SortOf(slice, row.kind, event, names_ranges_), slice.names);
        if (sorts_.emplace(row.kind, sort).second) fresh.push_back(sort);
      }
    });
    WithRecords(outline, row.kind, [&](auto& records) {
      for (const std::uint32_t sort : fresh) {
        auto& record = *records.Extend(1) = {};
        record.start = record.end = 1;
        record.shape = sort;
      }
    });
  }
}

std::shared_ptr<Model> OutlineBuilder::Finish(const Model& description,
                                              const TraceSurvey& survey) && {
  Model& model = *outline_;
  model.part.role = Part::Role::kOutline;
  model.part.from_ns = model.part.until_ns = 0;
  model.gaps = description.gaps;
  model.whole_job = description.whole_job;
  survey.NameShapes(model);
  for (std::size_t i = 0; i < plans_.size(); ++i) {
    Process& process = model.processes[i];
    process.range_index.Build(model.shapes, process.ranges, Waiters());
    DoubtAllocations(plans_[i], process);
    tallies_[i].migrations.Report(process);
    tallies_[i].books.Audit(process, HasGpuWork(*plans_[i].process));
    tallies_[i].failures.Remark(process);
    RestoreSettledGaps(SettledGaps(*plans_[i].process), process);
  }
  CheckRanks(model);
  return std::move(outline_);
}

}  // namespace gpuprof::impl
