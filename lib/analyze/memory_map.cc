#include "lib/analyze/memory_map.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/model.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kPageBytes = 4096;
// Unified Memory events are stamped by the driver's clock, which is only roughly aligned.
constexpr std::int64_t kSkewNs = 200000;
// Bounds what one event can cost.
constexpr std::size_t kMaxShares = 64;
constexpr std::size_t kMaxKernels = 16;

std::uint64_t EndOf(std::uint64_t address, std::int64_t bytes) {
  return address + std::min(static_cast<std::uint64_t>(bytes), UINT64_MAX - address);
}

// The address space, in which what was painted last shows.
class Canvas {
 public:
  void Paint(std::uint64_t address, std::int64_t bytes, std::uint32_t region) {
    if (bytes == 0) return;
    const std::uint64_t end = EndOf(address, bytes);
    const std::uint32_t beyond = At(end);
    from_.erase(from_.lower_bound(address), from_.upper_bound(end));
    from_[address] = region;
    from_[end] = beyond;
  }
  [[nodiscard]] std::uint32_t At(std::uint64_t address) const {
    return std::prev(from_.upper_bound(address))->second;
  }
  // Calls fn(region, bytes) for each stretch, until it returns false.
  template <class F>
  void ForEach(std::uint64_t address, std::int64_t bytes, F fn) const {
    const std::uint64_t end = EndOf(address, bytes);
    for (auto next = from_.upper_bound(address); address < end; ++next) {
      const std::uint64_t stop = next == from_.end() ? end : std::min(end, next->first);
      if (!fn(std::prev(next)->second, static_cast<std::int64_t>(stop - address)) || stop == end)
        return;
      address = stop;
    }
  }

 private:
  std::map<std::uint64_t, std::uint32_t> from_{{0, 0}};
};

bool CausedByKernel(const Shape& shape) {
  if (IsMigration(shape.type))
    return shape.flags != kByUser && (shape.type != kUmToHost || shape.flags == kByEviction);
  return shape.type != kUmCpuFault;
}

}  // namespace

class MemoryMap::Builder {
 public:
  Builder(MemoryMap& map, const Model& model, const Process& process)
      : map_(map), regions_(map.regions_), model_(model), process_(process) {}

  void FindRegions() {
    regions_.emplace_back();
    const MemoryEvent* label = process_.labels.begin();
    for (const MemoryEvent& event : process_.allocations) {
      for (; label != process_.labels.end() && label->start < event.start; ++label) Label(*label);
      map_.region_of_allocation_.push_back(
          model_.ShapeOf(event).type == kAllocate ? Allocate(event) : Release(event));
    }
    for (; label != process_.labels.end(); ++label) Label(*label);
  }

  void ShareEvents() {
    std::stable_sort(strokes_.begin(), strokes_.end(),
                     [](const Stroke& a, const Stroke& b) { return a.from_ns < b.from_ns; });
    canvas_ = {};
    auto stroke = strokes_.begin();
    for (const MemoryEvent& event : process_.um) {
      for (; stroke != strokes_.end() && stroke->from_ns <= event.start; ++stroke)
        canvas_.Paint(stroke->address, stroke->bytes, stroke->region);
      ShareEvent(event);
      map_.share_ends_.push_back(map_.shares_.size());
    }
  }

 private:
  // From this time on, these addresses mean this region.
  struct Stroke {
    std::int64_t from_ns;
    std::uint64_t address;
    std::int64_t bytes;
    std::uint32_t region;
  };

  [[nodiscard]] std::uint32_t AllocationOf(std::uint32_t region) const {
    return regions_[region].is_label ? regions_[region].parent : region;
  }

  std::uint32_t Add(const Region& region, std::int64_t from_ns) {
    regions_.push_back(region);
    born_ns_.push_back(from_ns);
    const auto index = static_cast<std::uint32_t>(regions_.size() - 1);
    Paint({from_ns, region.address, region.bytes, index});
    return index;
  }

  void Paint(const Stroke& stroke) {
    canvas_.Paint(stroke.address, stroke.bytes, stroke.region);
    strokes_.push_back(stroke);
  }

  std::uint32_t Allocate(const MemoryEvent& event) {
    const std::uint32_t previous = canvas_.At(event.address);
    const std::int64_t from_ns = std::max(
        {event.start - kSkewNs, regions_[AllocationOf(previous)].freed_ns, born_ns_[previous]});
    return live_[event.address] =
               Add({event.address, event.amount(), 0,
                    static_cast<std::uint32_t>(process_.allocations.IndexOf(event))},
                   from_ns);
  }

  std::uint32_t Release(const MemoryEvent& event) {
    const auto live = live_.extract(event.address);
    if (live.empty()) return 0;
    regions_[live.mapped()].freed_ns = std::max<std::int64_t>(event.start, 1);
    return live.mapped();
  }

  // The first label on some bytes holds for their whole life, since memory is often named after
  // use.
  void Label(const MemoryEvent& event) {
    const std::uint32_t below = canvas_.At(event.address);
    const bool freed = regions_[AllocationOf(below)].freed_ns != 0;
    const std::uint32_t parent = freed ? 0 : AllocationOf(below);
    const std::uint32_t label = model_.ShapeOf(event).name;
    if (label == 0) return Paint({event.start, event.address, event.amount(), parent});
    const Region& old = regions_[below];
    if (!freed && old.is_label && old.label == label && old.address == event.address &&
        old.bytes == event.amount())
      return;
    const std::int64_t from_ns = freed || old.is_label ? event.start : born_ns_[below];
    if (parent != 0 && regions_[parent].label == 0 && event.amount() >= regions_[parent].bytes)
      regions_[parent].label = label;
    Add({event.address, event.amount(), label, regions_[parent].event, parent, true}, from_ns);
  }

  void ShareEvent(const MemoryEvent& event) {
    const std::uint32_t type = model_.ShapeOf(event).type;
    const bool sized = HasBytes(type);
    std::vector<Share>& shares = map_.shares_;
    const std::size_t first = shares.size();
    std::int64_t rest = sized ? event.amount() : 0;
    canvas_.ForEach(event.address, sized ? event.amount() : kPageBytes,
                    [&](std::uint32_t region, std::int64_t bytes) {
                      const std::int64_t freed_ns = regions_[AllocationOf(region)].freed_ns;
                      if (region == 0 || (freed_ns != 0 && event.start > freed_ns + kSkewNs))
                        return true;
                      shares.push_back({region, sized ? bytes : 0});
                      rest -= shares.back().bytes;
                      return shares.size() - first < kMaxShares;
                    });
    // Pages move whole, so the bytes past the end of a known allocation are its padding. Beside a
    // label on memory from before Start, more than a page is another part of that memory.
    const bool padding = shares.size() > first &&
                         (rest < kPageBytes || regions_[shares.back().region].event != kNone);
    if (padding) {
      shares.back().bytes += rest;
    } else {
      shares.push_back({0, rest});
    }
  }

  MemoryMap& map_;
  std::vector<Region>& regions_;
  const Model& model_;
  const Process& process_;
  Canvas canvas_;
  std::vector<Stroke> strokes_;
  std::vector<std::int64_t> born_ns_{0};  // by region
  std::map<std::uint64_t, std::uint32_t> live_;
};

void MemoryMap::Build(const Model& model, const Process& process) {
  Builder builder(*this, model, process);
  builder.FindRegions();
  builder.ShareEvents();
  FindKernels(model, process);
}

void MemoryMap::FindKernels(const Model& model, const Process& process) {
  std::multimap<std::int64_t, std::uint32_t> running;  // by end
  std::uint32_t next = 0;
  for (const MemoryEvent& event : process.um) {
    const std::int64_t time = event.start;
    for (; next < process.kernels.size() && process.kernels[next].start <= time; ++next) {
      if (process.kernels[next].end >= time) running.emplace(process.kernels[next].end, next);
    }
    running.erase(running.begin(), running.lower_bound(time));
    const Shape& shape = model.ShapeOf(event);
    const bool any_device = shape.type == kUmThrashing || shape.type == kUmRemoteMap;
    std::size_t tried = 0;
    for (auto kernel = running.begin();
         CausedByKernel(shape) && kernel != running.end() && tried++ < kMaxKernels; ++kernel) {
      if (any_device || model.ShapeOf(process.kernels[kernel->second]).device == shape.device)
        kernels_.push_back(kernel->second);
    }
    kernel_ends_.push_back(kernels_.size());
  }
}

std::string RegionName(const Model& model, const Process& process, std::uint32_t region) {
  const MemoryMap::Region& known = process.memory.regions()[region];
  if (known.label != 0) return model.names[known.label];
  if (known.event == kNone) return "(memory from before Start)";
  const MemoryEvent& event = process.allocations[known.event];
  const Event* call = CallFinder(process.calls).Find(event.correlation);
  std::string name =
      call != nullptr ? std::string(PlainCallName(model.NameOf(*call))) : "allocation";
  const MemoryEvent* frame =
      std::partition_point(process.call_sites.begin(), process.call_sites.end(),
                           [&](const Event& f) { return f.correlation < event.correlation; });
  for (; call != nullptr && frame != process.call_sites.end() &&
         frame->correlation == event.correlation;
       ++frame) {
    // One before the return address is inside the call. cuda_runtime.h has wrappers of the same
    // name.
    const CodeLocation location = model.Locate(process, frame->address - 1);
    if (!Contains(location.function, name)) return absl::StrCat(name, " in ", location.ToString());
  }
  return absl::StrCat(name, " at ", Hex(known.address));
}

}  // namespace gpuprof::impl
