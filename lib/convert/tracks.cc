#include "lib/convert/tracks.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assessment.h"
#include "lib/analyze/shape_names.h"
#include "lib/base/text.h"
#include "lib/convert/exporters.h"
#include "lib/convert/gpu_ranges.h"
#include "lib/convert/metric_tracks.h"

namespace gpuprof::impl {
namespace {

using TrackType = Track::Type;

// One of several tracks of a name. What would overlap on one goes to the next.
struct TrackLane {
  const Track* track;
  std::vector<Event> open{};  // nested, the outermost first
};

class Walker {
 public:
  Walker(const Selection& selection, TrackSink& sink)
      : selection_(selection), model_(selection.model()), sink_(sink), zero_(model_.origin_ns) {
    // A call may straddle the window's begin, and viewers take no negative times.
    for (const Process& process : model_.processes) {
      for (const Kind kind :
           {Kind::kKernel, Kind::kCopy, Kind::kMemset, Kind::kCall, Kind::kOsCall}) {
        for (const Event& event : process.Of(kind))
          zero_ = event.timed() ? std::min(zero_, event.start) : zero_;
      }
    }
  }

  void Walk(const Process& process, std::uint32_t pid) {
    process_ = &process;
    pid_ = pid;
    tracks_.clear();
    lanes_.clear();
    stream_names_.clear();
    arrows_.clear();
    const ProcessInfo& info = process.info;
    root_ = &TrackNamed(nullptr,
                        absl::StrCat(info.program, info.program.empty() ? "" : ", ",
                                     process.Label(), info.host.empty() ? "" : " on ", info.host),
                        TrackType::kProcess);
    if (&process == &model_.processes.front()) Coverage();
    Ranges();
    Work();
    RangesOnGpu();
    Calls();
    OsCalls();
    UnifiedMemory();
    Allocations();
    const auto device_track = [this](std::uint32_t device, const std::string& name,
                                     TrackType type) -> const Track& {
      return TrackNamed(&Device(device), name, type);
    };
    WalkMetricTracks(selection_, process, zero_, device_track, sink_);
  }

 private:
  const Track& TrackNamed(const Track* parent, const std::string& name, TrackType type,
                          std::uint32_t thread = 0) {
    const std::uint64_t parent_id = parent != nullptr ? parent->id : 0;
    const auto [entry, added] = tracks_.try_emplace({parent_id, name});
    if (!added) return entry->second;
    const std::string path = parent == nullptr || parent->type == TrackType::kProcess
                                 ? name
                                 : absl::StrCat(parent->path, " / ", name);
    entry->second = {type, ++last_id_, parent_id, pid_, thread, name, path};
    sink_.OnTrack(entry->second);
    return entry->second;
  }

  const Track& Thread(std::uint32_t thread) {
    return TrackNamed(root_, process_->ThreadLabel(thread), TrackType::kThread, thread);
  }
  const Track& Device(std::uint32_t id) {
    const DeviceInfo* device = process_->Device(id);
    return TrackNamed(root_,
                      absl::StrCat("GPU ", id, device != nullptr ? " (" + device->name + ")" : ""),
                      TrackType::kGroup);
  }

  const std::string& StreamName(std::uint32_t id) {
    const auto [entry, added] = stream_names_.try_emplace(id);
    if (added) entry->second = "S" + process_->StreamLabel(id).substr(1);
    return entry->second;
  }

  // A slice for the event, on the first track of that name with room for it.
  Slice Place(const Track& parent, const std::string& name, const Event& event,
              bool may_nest = false) {
    std::vector<TrackLane>& lanes = lanes_[{parent.id, name}];
    const auto fits = [&](TrackLane& lane) {
      while (lane.open.size() > 1 && lane.open.back().end <= event.start) lane.open.pop_back();
      const Event last = lane.open.back();
      if (last.end <= event.start) lane.open.clear();
      return lane.open.empty() || (may_nest && last.start <= event.start && event.end <= last.end);
    };
    auto lane = std::find_if(lanes.begin(), lanes.end(), fits);
    if (lane == lanes.end()) {
      const std::string title =
          lanes.empty() ? name : absl::StrCat(name, ", overlap ", lanes.size());
      lane = lanes.insert(lane, {&TrackNamed(&parent, title, TrackType::kSlices)});
    }
    lane->open.push_back(event);
    return {
        lane->track, std::max<std::int64_t>(0, event.start - zero_), event.duration(), false, "",
        {}};
  }

  void Emit(Slice& slice, const char* category, std::string_view name) {
    slice.category = category;
    slice.name = name;
    sink_.OnSlice(slice);
  }

  void Coverage() {
    for (const SourceCoverage& source : ExportedCoverage(selection_)) {
      Slice slice{&TrackNamed(root_, "Coverage", TrackType::kSlices),    0, 0, true, "", {},
                  {{"reason", source.reason}, {"remedy", source.remedy}}};
      Emit(slice, "coverage", absl::StrCat(KeyOf(source.source), ": ", NameOf(source.state)));
    }
  }

  void Ranges() {
    selection_.ForEach<RangeEvent>(*process_, Kind::kRange, [&](const RangeEvent& range) {
      if (!range.timed()) return;
      const Shape& shape = model_.ShapeOf(range);
      Slice slice = Place(Thread(shape.thread), "Ranges", range, true);
      slice.instant = shape.type == kMark;
      if ((shape.flags & kRangeNumbered) != 0) slice.args.emplace_back("number", range.number);
      Emit(slice, slice.instant ? "mark" : "range", model_.RangeName(range));
    });
  }

  void Work() {
    CallFinder calls(process_->calls);
    Selection::Tester tester(selection_, *process_);
    selection_.ForEachWork(*process_, [&](Kind kind, const Event& work) {
      if (!work.timed()) return;
      const Shape& s = model_.ShapeOf(work);
      Slice slice = Place(Device(s.device), StreamName(s.stream), work);
      const Event* call = calls.Find(work.correlation);
      const bool launched_before = call != nullptr && call->timed() && call->start < work.start;
      if (launched_before && tester.Test(Kind::kCall, *call) == Match::kYes) {
        slice.arrow_in = ++last_arrow_;
        arrows_.emplace_back(process_->calls.IndexOf(*call), slice.arrow_in);
      }
      slice.args = {{"correlation", work.correlation}};
      if (s.graph_node != 0)
        slice.args.emplace_back("graph_node", static_cast<std::int64_t>(s.graph_node));
      if (kind != Kind::kKernel) {
        if (s.size()) slice.args.emplace_back("bytes", model_.BytesOf(work));
        slice.args.emplace_back("target", MemoryKindLabel(s.target_memory));
        if (kind == Kind::kCopy)
          slice.args.emplace_back("source", MemoryKindLabel(s.source_memory));
        return Emit(slice, kind == Kind::kCopy ? "copy" : "memset", OperationName(kind, s));
      }
      slice.args.insert(
          slice.args.end(),
          {{"grid", absl::StrCat(s.grid_x, "x", s.grid_y, "x", s.grid_z)},
           {"block", absl::StrCat(s.block_x, "x", s.block_y, "x", s.block_z)},
           {"registers", s.registers},
           {"shared_bytes", std::int64_t{s.static_shared_bytes} + s.dynamic_shared_bytes}});
      Emit(slice, "kernel", model_.KernelOf(work).full);
    });
    std::sort(arrows_.begin(), arrows_.end());
  }

  void RangesOnGpu() {
    for (const GpuRange& on_gpu : GpuRangesOf(selection_, *process_)) {
      const RangeEvent& range = *on_gpu.range;
      Slice slice = Place(Device(on_gpu.device), StreamName(on_gpu.stream) + " ranges",
                          {on_gpu.start, on_gpu.end, 0, 0}, true);
      if ((model_.ShapeOf(range).flags & kRangeNumbered) != 0)
        slice.args.emplace_back("number", range.number);
      Emit(slice, "gpu_range", model_.RangeName(range));
    }
  }

  void Calls() {
    auto arrow = arrows_.begin();
    selection_.ForEach(*process_, Kind::kCall, [&](const Event& call) {
      if (!call.timed()) return;
      const Shape& shape = model_.ShapeOf(call);
      Slice slice = Place(Thread(shape.thread), "CUDA calls", call, true);
      for (; arrow != arrows_.end() && arrow->first == process_->calls.IndexOf(call); ++arrow)
        slice.arrows_out.push_back(arrow->second);
      slice.args = {{"correlation", call.correlation}};
      if (shape.result != 0) slice.args.emplace_back("result", shape.result);
      Emit(slice, "call", PlainCallName(model_.NameOf(call)));
    });
  }

  void OsCalls() {
    selection_.ForEach(*process_, Kind::kOsCall, [&](const Event& call) {
      if (!call.timed()) return;
      Slice slice = Place(Thread(model_.ShapeOf(call).thread), "OS calls", call, true);
      Emit(slice, "os_call", model_.NameOf(call));
    });
  }

  void UnifiedMemory() {
    std::map<std::uint32_t, std::string> regions;
    std::map<std::uint32_t, std::int64_t> migrated;
    selection_.ForEach<MemoryEvent>(*process_, Kind::kUm, [&](const MemoryEvent& event) {
      const Shape& shape = model_.ShapeOf(event);
      const std::optional<Source> source = SourceOf(Kind::kUm, shape);
      if (!event.timed() || !source) return;
      const Track& group = TrackNamed(root_, "Unified Memory", TrackType::kGroup);
      Slice slice = Place(group, NameOf(*source), event);
      slice.instant = event.duration() == 0;
      const auto [region, added] =
          regions.try_emplace(process_->memory.SharesOf(process_->um.IndexOf(event))[0].region);
      if (added) region->second = RegionName(model_, *process_, region->first);
      slice.args = {{"address", Hex(event.address)},
                    {"allocation", region->second},
                    {"cause", UmCauseKey(shape)}};
      if (HasBytes(shape.type) || shape.type == kUmGpuFault)
        slice.args.emplace_back(shape.type == kUmGpuFault ? "faults" : "bytes", event.amount());
      if (shape.type == kUmCpuFault)
        slice.args.emplace_back("code", model_.Locate(*process_, event.value).ToString());
      Emit(slice, IsMigration(shape.type) ? "migration" : UmTypeKey(shape.type),
           EventName(model_, Kind::kUm, event));
      if (!IsMigration(shape.type)) return;
      AddTo(migrated[shape.type], event.amount());
      sink_.OnCounter(
          TrackNamed(&group, absl::StrCat("Bytes of ", NameOf(*source)), TrackType::kBytesCounter),
          slice.start_ns, migrated[shape.type]);
    });
  }

  // Whatever the filter, since a level makes no sense without all its changes. It goes by
  // lifetimes, since a reset frees memory without a record of release.
  void Allocations() {
    struct Change {
      std::int64_t time, bytes;
      const Shape* allocation;
    };
    std::vector<Change> changes;
    for (const MemoryMap::Region& region : process_->memory.regions()) {
      if (region.is_label || region.event == kNone) continue;
      const MemoryEvent& allocation = process_->allocations[region.event];
      const Shape* shape = &model_.ShapeOf(allocation);
      changes.push_back({allocation.start, region.bytes, shape});
      if (region.freed_ns != 0) changes.push_back({region.freed_ns, -region.bytes, shape});
    }
    std::stable_sort(changes.begin(), changes.end(),
                     [](const Change& a, const Change& b) { return a.time < b.time; });
    std::map<std::uint64_t, std::int64_t> held;  // by track
    for (const Change& change : changes) {
      const std::uint32_t memory = change.allocation->target_memory;
      const Track& parent =
          MemoryKindOf(memory) == MemoryKind::kPinned ? *root_ : Device(change.allocation->device);
      const Track& track =
          TrackNamed(&parent, absl::StrCat(MemoryKindLabel(memory), " memory allocated"),
                     TrackType::kBytesCounter);
      AddTo(held[track.id], change.bytes);
      sink_.OnCounter(track, std::max<std::int64_t>(0, change.time - zero_), held[track.id]);
    }
  }

  const Selection& selection_;
  const Model& model_;
  TrackSink& sink_;
  std::int64_t zero_;
  std::uint64_t last_id_ = 0;
  std::uint64_t last_arrow_ = 0;

  const Process* process_ = nullptr;
  std::uint32_t pid_ = 0;
  const Track* root_ = nullptr;
  std::map<std::pair<std::uint64_t, std::string>, Track> tracks_;  // by parent and name
  std::map<std::pair<std::uint64_t, std::string>, std::vector<TrackLane>> lanes_;
  std::map<std::uint32_t, std::string> stream_names_;
  std::vector<std::pair<std::size_t, std::uint64_t>> arrows_;  // each call's
};

}  // namespace

void WalkTracks(const Selection& selection, TrackSink& sink) {
  Walker walker(selection, sink);
  const std::vector<std::uint32_t> pids = DistinctPids(selection.model());
  for (std::size_t i = 0; i < pids.size(); ++i)
    walker.Walk(selection.model().processes[i], pids[i]);
}

}  // namespace gpuprof::impl
