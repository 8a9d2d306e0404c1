#include "lib/analyze/range_counters.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assessment.h"
#include "lib/analyze/attribution.h"
#include "lib/analyze/intervals.h"
#include "lib/base/text.h"
#include "lib/format/counter_names.h"
#include "lib/format/decimal.h"

namespace gpuprof::impl {
namespace {

// What a counted range launched in the traced call.
struct TracedWork {
  const RangeEvent* range = nullptr;
  std::uint32_t context = 0;  // that was counted
  BusyTime time;
  double blocks = 0;
  double threads = 0;
  std::int64_t launches = 0;  // while it was open, and in that context
  bool untimed = false;
  bool transfers = false;  // which may run as kernels of the driver's own
  bool graphs = false;
  bool uncounted = false;  // launched after its end, or in another context

  void Add(Kind kind, const Event& work, const Shape& shape, std::int64_t launched_ns) {
    const bool counted = launched_ns <= range->end && shape.context == context;
    launches += counted ? 1 : 0;
    uncounted |= !counted;
    transfers |= kind != Kind::kKernel;
    graphs |= shape.graph_node != 0;
    untimed |= !work.timed();
    if (work.timed()) time.Add(work.start, work.end);
    const double grid = 1.0 * shape.grid_x * shape.grid_y * shape.grid_z;
    blocks += grid;
    threads += grid * shape.block_x * shape.block_y * shape.block_z;
  }
};

// Adds up the traced call's work for each counted range.
class TracedCall {
 public:
  TracedCall(const Model& model, const Process& process,
             const std::map<std::uint64_t, std::uint32_t>& contexts_by_range)
      : whole_(StateOf(process, kGpuWork | Bit(Source::kAttribution)) == CoverageState::kComplete) {
    for (const RangeEvent& range : process.ranges) {
      const auto counted = contexts_by_range.find(range.id);
      if (counted == contexts_by_range.end()) continue;
      TracedWork& work = by_index_[static_cast<std::uint32_t>(process.ranges.IndexOf(range))];
      work.range = &range;
      work.context = counted->second;
    }
    AddWork(model, process);
    std::sort(launches_.begin(), launches_.end());
  }

  [[nodiscard]] const std::map<std::uint32_t, TracedWork>& ranges() const { return by_index_; }
  // Whether it has all the work, and knows whose each is.
  [[nodiscard]] bool whole() const { return whole_; }
  [[nodiscard]] bool any_graph() const { return any_graph_; }
  // By any thread, while the range was open.
  [[nodiscard]] std::int64_t LaunchesInContext(const TracedWork& work) const {
    const auto first = std::lower_bound(launches_.begin(), launches_.end(),
                                        std::pair(work.context, work.range->start));
    return std::upper_bound(first, launches_.end(), std::pair(work.context, work.range->end)) -
           first;
  }

 private:
  void AddWork(const Model& model, const Process& process) {
    std::vector<std::tuple<std::int64_t, Kind, const Event*>> by_start;
    for (const Kind kind : kGpuKinds) {
      for (const Event& work : process.Of(kind)) by_start.emplace_back(work.start, kind, &work);
    }
    std::sort(by_start.begin(), by_start.end());
    Attributor attributor(model, process);
    const auto& nodes = process.range_index.nodes();
    for (const auto& [start, kind, work] : by_start) {
      const Shape& shape = model.ShapeOf(*work);
      any_graph_ |= shape.graph_node != 0;
      const Origin origin = attributor.Of(kind, *work);
      if (origin.basis != Origin::Basis::kThread) continue;
      launches_.emplace_back(shape.context, origin.from);
      for (std::uint32_t node = origin.node; node != kNone; node = nodes[node].parent) {
        const auto owner = by_index_.find(nodes[node].range);
        if (owner != by_index_.end()) owner->second.Add(kind, *work, shape, origin.from);
      }
    }
  }

  const bool whole_;
  bool any_graph_ = false;
  std::map<std::uint32_t, TracedWork> by_index_;
  std::vector<std::pair<std::uint32_t, std::int64_t>> launches_;  // the context and the time
};

// Why the counters are not those of the range's own work, or of all of it; empty if they are.
std::string WhyNotItsOwn(const TracedCall& call, const TracedWork& work,
                         const CountedRange& counted) {
  if (call.LaunchesInContext(work) > work.launches) {
    return "shares its counters with work that another thread launched meanwhile. Give that thread "
           "a Range with its Token, or have it rest.";
  }
  if (work.uncounted) {
    return "has work that the counters did not see: it ran in another context, or was launched "
           "after the range's end.";
  }
  const auto blocks = counted.values.find(counter::kBlocks);
  if (!call.whole() || work.transfers || blocks == counted.values.end()) return "";
  constexpr double kBlocksSlack = 0.01;
  if (std::abs(blocks->second - work.blocks) <= kBlocksSlack * work.blocks) return "";
  return absl::StrCat("ran ", work.blocks, " blocks when it was traced, and ", blocks->second,
                      " when it was counted. Make the function do the same each time, and have "
                      "other threads rest.");
}

// CUPTI cannot patch the kernels of a graph that was made earlier, and then counts 0 for them.
void DropPatchedCounters(const std::string& name, CountedRange& counted) {
  for (auto value = counted.values.begin(); value != counted.values.end();) {
    if (!counter::IsPatchedIn(value->first)) {
      ++value;
      continue;
    }
    value = counted.values.erase(value);
    counted.doubt = name +
                    " may have launched a graph, in which CUPTI cannot count FLOPs or other _sass_ "
                    "metrics. Launch its kernels one by one.";
  }
}

}  // namespace

bool Claims(const Process& process, Source source) {
  return std::any_of(process.windows.begin(), process.windows.end(),
                     [&](const WindowInfo& window) { return (window.sources & Bit(source)) != 0; });
}

bool Claims(const Model& model, Source source) {
  return std::any_of(model.processes.begin(), model.processes.end(),
                     [&](const Process& process) { return Claims(process, source); });
}

bool HasCounterRows(const Model& model) {
  return std::any_of(model.processes.begin(), model.processes.end(),
                     [](const Process& process) { return !process.Wide(Kind::kCounter).empty(); });
}

RangeCounters::RangeCounters(const Model& model, const Process& process) {
  if (!Claims(process, Source::kCounters)) return;
  std::map<std::uint64_t, std::uint32_t> contexts;
  for (const MemoryEvent& row : process.Wide(Kind::kCounter)) {
    const Shape& shape = model.ShapeOf(row);
    CountedRange& counted = ranges_[row.address];
    counted.values[model.NameOf(row)] = DecodeDecimal(shape, row.value);
    counted.device = process.Device(shape.device);
    contexts[row.address] = shape.context;
  }
  if (ranges_.empty()) return;
  const TracedCall call(model, process, contexts);
  for (const auto& [index, work] : call.ranges()) {
    CountedRange& counted = ranges_[work.range->id];
    const std::string name = "The range " + Quoted(model.RangeName(*work.range));
    if (const std::string why = WhyNotItsOwn(call, work, counted); !why.empty()) {
      counted.values.clear();
      counted.doubt = absl::StrCat(name, " ", why);
    }
    if (call.whole() ? work.graphs : call.any_graph()) DropPatchedCounters(name, counted);
    if (!call.whole() || work.untimed) continue;
    counted.busy_ns = work.time.busy();
    counted.threads = work.threads;
  }
}

const CountedRange* RangeCounters::Of(const RangeEvent& range) const {
  const auto counted = ranges_.find(range.id);
  return counted == ranges_.end() ? nullptr : &counted->second;
}

std::string WhyNotCounted(const Model& model, const RangeEvent& range) {
  return "The range " + Quoted(model.RangeName(range)) +
         " has no counters. Only the gpuprof::Ranges that ProfileCounters' function opens and "
         "closes on the calling thread, outside a capture, can have them.";
}

std::vector<std::uint32_t> Outermost(const Process& process,
                                     const std::vector<std::uint32_t>& ranges) {
  const auto& nodes = process.range_index.nodes();
  std::vector<std::uint32_t> outermost;
  // By node: whether it, or one around it, is of one of the ranges. Each is worked out once.
  std::map<std::uint32_t, bool> inside;
  for (const std::uint32_t range : ranges) {
    const std::uint32_t own = process.range_index.NodeOf(range);
    std::vector<std::uint32_t> path;
    std::uint32_t node = own == kNone ? kNone : nodes[own].parent;
    for (; node != kNone && inside.count(node) == 0; node = nodes[node].parent) {
      if (std::binary_search(ranges.begin(), ranges.end(), nodes[node].range)) break;
      path.push_back(node);
    }
    const bool enclosed = node != kNone && inside.try_emplace(node, true).first->second;
    for (const std::uint32_t passed : path) inside[passed] = enclosed;
    if (!enclosed) outermost.push_back(range);
  }
  return outermost;
}

}  // namespace gpuprof::impl
