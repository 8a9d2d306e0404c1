#include "lib/analyze/memory_map.h"

#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "lib/analyze/address_map.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/call_sites.h"
#include "lib/analyze/lost_migrations.h"
#include "lib/analyze/model.h"
#include "lib/analyze/shape_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// Unified Memory events are stamped by the driver's clock, which is only roughly aligned.
constexpr std::int64_t kSkewNs = 200000;
// No GPU runs more kernels at once.
constexpr std::size_t kMaxKernels = 128;
// Each event may cross so many regions, and beyond those draw on a reserve that all share. This
// keeps time and memory in proportion to the trace.
constexpr std::int64_t kStretchesPerEvent = 64;
constexpr std::int64_t kSpareStretches = 1 << 20;

// From this time on, these addresses mean this region.
struct Tenancy {
  std::int64_t from_ns;
  std::uint64_t address;
  std::int64_t bytes;
  std::uint32_t region;
};

// Whether the program touched or named the event's pages, where the others are the driver's doing.
bool ShowsUse(const Shape& shape) {
  if (IsMigration(shape.type)) return shape.flags != kByDriver && shape.flags != kByEviction;
  return shape.type == kUmCpuFault || shape.type == kUmGpuFault;
}

}  // namespace

bool OlderBlocks::Follow(const Shape& shape, std::uint64_t address) {
  if (ShowsUse(shape)) blocks_.insert(UmBlockOf(address));
  return blocks_.count(UmBlockOf(address)) != 0;
}

bool CausedByKernel(const Shape& shape) {
  if (!IsMigration(shape.type)) return shape.type != kUmCpuFault;
  if (shape.flags == kByUser) return false;
  return shape.type != kUmToHost || shape.flags == kByEviction;
}

// Makes the regions, and says which addresses mean them when.
class MemoryMap::RegionFinder {
 public:
  RegionFinder(MemoryMap& map, const Model& model, const Process& process)
      : map_(map), regions_(map.regions_), model_(model), process_(process) {}

  std::vector<Tenancy> Run(const Lifetimes& lifetimes) {
    regions_.emplace_back();
    std::vector<std::uint32_t> region_of_lifetime;
    const MemoryEvent* label = process_.labels.begin();
    for (const MemoryEvent& event : process_.allocations) {
      for (; label != process_.labels.end() && label->start < event.start; ++label) Label(*label);
      const std::uint32_t lifetime = lifetimes.of_record[process_.allocations.IndexOf(event)];
      if (lifetime == region_of_lifetime.size())
        region_of_lifetime.push_back(Allocate(event, lifetimes.all[lifetime]));
      if (lifetime == kNone) ReleaseUnseen(event);
      map_.region_of_allocation_.push_back(lifetime == kNone ? 0 : region_of_lifetime[lifetime]);
    }
    for (; label != process_.labels.end(); ++label) Label(*label);
    std::stable_sort(tenancies_.begin(), tenancies_.end(),
                     [](const Tenancy& a, const Tenancy& b) { return a.from_ns < b.from_ns; });
    return std::move(tenancies_);
  }

 private:
  struct Owner {
    std::uint32_t region = 0;
    std::int64_t since_ns = 0;
  };

  // When the region's allocation was freed, if that was by `time_ns`; otherwise 0.
  [[nodiscard]] std::int64_t FreedBy(std::uint32_t region, std::int64_t time_ns) const {
    const std::int64_t freed_ns = regions_[map_.AllocationOf(region)].freed_ns;
    return freed_ns <= time_ns ? freed_ns : 0;
  }

  std::uint32_t Add(const Region& region) {
    regions_.push_back(region);
    return static_cast<std::uint32_t>(regions_.size() - 1);
  }

  void AddTenancy(const Tenancy& tenancy) {
    owners_.Set(tenancy.address, tenancy.bytes, {tenancy.region, tenancy.from_ns});
    tenancies_.push_back(tenancy);
  }

  std::uint32_t Allocate(const MemoryEvent& event, const Lifetime& lifetime) {
    const std::uint32_t region = Add({lifetime});
    // An array's address is only a handle, and graph memory has none.
    const bool is_array = MemoryKindOf(model_.ShapeOf(event).target_memory) == MemoryKind::kArray;
    if (is_array || lifetime.role == Lifetime::Role::kGraphPiece) return region;
    const Owner previous = owners_.At(event.address);
    const std::int64_t from_ns =
        std::max({event.start - kSkewNs, FreedBy(previous.region, event.start), previous.since_ns});
    AddTenancy({from_ns, event.address, event.amount(), region});
    return region;
  }

  // Labels on memory from before Start end with it.
  void ReleaseUnseen(const MemoryEvent& event) {
    const std::uint32_t below = owners_.At(event.address).region;
    if (below != 0 && map_.AllocationOf(below) == 0)
      AddTenancy({event.start, event.address, event.amount(), 0});
  }

  // The first label on some bytes holds for their whole life, since memory is often named after
  // use. A later one holds from its call, or from when the one before it was ended.
  void Label(const MemoryEvent& event) {
    const Owner below = owners_.At(event.address);
    const bool freed = FreedBy(below.region, event.start) != 0;
    const std::uint32_t parent = freed ? 0 : map_.AllocationOf(below.region);
    const std::uint32_t label = model_.ShapeOf(event).name;
    if (label == 0) return AddTenancy({event.start, event.address, event.amount(), parent});

    const Region& old = regions_[below.region];
    const bool repeated = !freed && old.is_label && old.label == label &&
                          old.address == event.address && old.bytes == event.amount();
    if (repeated) return;
    const std::int64_t from_ns = freed || old.is_label ? event.start : below.since_ns;
    Region& allocation = regions_[parent];
    if (parent != 0 && allocation.label == 0 && event.amount() >= allocation.bytes)
      allocation.label = label;
    const Region region{{event.address, event.amount(), allocation.event}, label, parent, true};
    AddTenancy({from_ns, event.address, event.amount(), Add(region)});
  }

  MemoryMap& map_;
  std::vector<Region>& regions_;
  const Model& model_;
  const Process& process_;
  AddressMap<Owner> owners_;
  std::vector<Tenancy> tenancies_;
};

// Divides each Unified Memory event among the regions that it falls in.
class MemoryMap::Sharer {
 public:
  Sharer(MemoryMap& map, const Model& model, const Process& process)
      : map_(map), model_(model), process_(process) {}

  void Run(const std::vector<Tenancy>& tenancies) {
    auto tenancy = tenancies.begin();
    for (const MemoryEvent& event : process_.um) {
      for (; tenancy != tenancies.end() && tenancy->from_ns <= event.start; ++tenancy)
        regions_.Set(tenancy->address, tenancy->bytes, tenancy->region);
      allowance_ += kStretchesPerEvent;
      Join& join = map_.joins_[process_.um.IndexOf(event)];
      join.first_share = map_.shares_.size();
      Divide(event, join);
      join.shares = static_cast<std::uint32_t>(map_.shares_.size() - join.first_share);
    }
  }

 private:
  [[nodiscard]] bool Alive(std::uint32_t region, const Event& event) const {
    const std::int64_t freed_ns = map_.regions_[map_.AllocationOf(region)].freed_ns;
    return region != 0 && (freed_ns == 0 || event.start <= freed_ns + kSkewNs);
  }

  // Calls fn(region, address, bytes) for the live regions there. Returns whether it saw them all.
  template <class F>
  bool ForEachRegion(std::uint64_t address, std::int64_t bytes, const Event& event, F fn) {
    bool whole = true;
    regions_.ForEach(address, bytes, [&](std::uint32_t region, std::uint64_t at, std::int64_t n) {
      whole = allowance_ > 0;
      if (!whole) return false;
      --allowance_;
      if (Alive(region, event)) fn(region, at, n);
      return true;
    });
    return whole;
  }

  void Divide(const MemoryEvent& event, Join& join) {
    const bool sized = HasBytes(model_.ShapeOf(event).type);
    std::vector<Share>& shares = map_.shares_;
    std::int64_t rest = sized ? event.amount() : 0;
    join.more_shares = !ForEachRegion(event.address, sized ? event.amount() : kPageBytes, event,
                                      [&](std::uint32_t region, std::uint64_t, std::int64_t bytes) {
                                        shares.push_back({region, sized ? bytes : 0});
                                        rest -= shares.back().bytes;
                                      });
    if (join.more_shares) return shares.push_back({0, rest});
    join.stray = shares.size() == join.first_share;
    if (join.stray) return shares.push_back({NeighbourOf(event), rest});
    // Pages move whole, so the bytes past the end of a known allocation are its padding. Beside a
    // label on memory from before Start, more than a page is another part of that memory.
    if (rest < kPageBytes || map_.regions_[shares.back().region].event != kNone) {
      shares.back().bytes += rest;
    } else {
      shares.push_back({0, rest});
    }
  }

  // The driver drags along the unallocated pages around a small allocation, and those are its
  // padding too. Once the program has used such a page, the block holds memory from before Start.
  std::uint32_t NeighbourOf(const MemoryEvent& event) {
    if (older_blocks_.Follow(model_.ShapeOf(event), event.address)) return 0;
    std::uint32_t nearest = 0;
    ForEachRegion(UmBlockOf(event.address), kUmBlockBytes, event,
                  [&](std::uint32_t region, std::uint64_t address, std::int64_t) {
                    const bool seen = map_.regions_[region].event != kNone;
                    if (seen && (address < event.address || nearest == 0)) nearest = region;
                  });
    return nearest;
  }

  MemoryMap& map_;
  const Model& model_;
  const Process& process_;
  AddressMap<std::uint32_t> regions_;
  OlderBlocks older_blocks_;
  std::int64_t allowance_ = kSpareStretches;
};

void MemoryMap::Build(const Model& model, Process& process) {
  Lifetimes lifetimes = FindLifetimes(model, process);
  hidden_ = std::move(lifetimes.hidden);
  joins_.resize(process.um.size());
  Sharer(*this, model, process).Run(RegionFinder(*this, model, process).Run(lifetimes));
  FindKernels(model, process);
  ReportLostMigrations(model, process);
}

void MemoryMap::FindKernels(const Model& model, const Process& process) {
  // The kernels that are running: their ends and indexes, by device, and under kNone all of them.
  std::map<std::uint32_t, std::set<std::pair<std::int64_t, std::uint32_t>>> running;
  std::vector<std::uint32_t> found, previous;
  std::uint32_t next = 0;
  for (const MemoryEvent& event : process.um) {
    for (; next < process.kernels.size() && process.kernels[next].start <= event.start; ++next) {
      const Event& kernel = process.kernels[next];
      if (kernel.end < event.start) continue;
      running[model.ShapeOf(kernel).device].emplace(kernel.end, next);
      running[kNone].emplace(kernel.end, next);
    }
    const Shape& shape = model.ShapeOf(event);
    if (!CausedByKernel(shape)) continue;
    const bool any_device = shape.type == kUmThrashing || shape.type == kUmRemoteMap;
    auto& candidates = running[any_device ? kNone : shape.device];
    candidates.erase(candidates.begin(), candidates.lower_bound({event.start, 0}));

    found.clear();
    for (const auto& [end, kernel] : candidates) {
      if (found.size() == kMaxKernels) break;
      found.push_back(kernel);
    }
    // Many events in a row fall in the same kernels, and share one list.
    if (found != previous) kernels_.insert(kernels_.end(), found.begin(), found.end());
    previous = found;
    Join& join = joins_[process.um.IndexOf(event)];
    join.first_kernel = kernels_.size() - found.size();
    join.kernels = static_cast<std::uint16_t>(found.size());
    join.more_kernels = candidates.size() > found.size();
  }
}

std::string RegionName(const Model& model, const Process& process, std::uint32_t region) {
  const MemoryMap::Region& known = process.memory.regions()[region];
  if (known.label != 0) return model.names[known.label];
  if (known.event == kNone) return "(memory from before Start)";
  const MemoryEvent& event = process.allocations[known.event];
  // A variable's record comes with whichever call happened to load its module.
  const bool is_variable = process.memory.regions()[process.memory.AllocationOf(region)].role ==
                           Lifetime::Role::kVariable;
  const Event* call = is_variable ? nullptr : CallFinder(process.calls).Find(event.correlation);
  std::string name =
      call != nullptr ? std::string(PlainCallName(model.NameOf(*call))) : "allocation";
  if (const auto site = call != nullptr ? CallSites(model, process).Of(*call) : std::nullopt)
    return absl::StrCat(name, " in ", site->ToString());
  return absl::StrCat(name, " at ", Hex(known.address));
}

}  // namespace gpuprof::impl
