#include "lib/report/gap_causes.h"

#include <algorithm>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/intervals.h"
#include "lib/base/text.h"
#include "lib/report/idle_time.h"

namespace gpuprof::impl {
namespace {

// A launch, or a question about a kernel, takes this long only if it loads the kernel.
constexpr std::int64_t kLoadingCallNs = 200000;

// How much of a gap the calls that pass a test take. Time counts once, however many threads or
// nested calls shared it.
template <class Test>
std::int64_t TimeOfGapIn(const DeviceGap& gap, const std::vector<const Event*>& calls, Test test) {
  BusyTime time;
  for (const Event* call : calls) {
    if (test(*call)) time.Add(std::max(call->start, gap.start), std::min(call->end, gap.end));
  }
  return time.busy();
}

// Of the calls that pass a test, the name that takes the most of a gap, if that beats `most`.
template <class Test>
GapStory::Activity MainActivityIn(const Model& model, const DeviceGap& gap,
                                  const std::vector<const Event*>& calls, GapStory::Activity most,
                                  Test test) {
  std::map<std::string_view, BusyTime> by_name;
  for (const Event* call : calls) {
    if (!test(*call)) continue;
    by_name[PlainCallName(model.NameOf(*call))].Add(std::max(call->start, gap.start),
                                                    std::min(call->end, gap.end));
  }
  for (const auto& [name, time] : by_name) {
    if (time.busy() > most.ns) most = {name, time.busy()};
  }
  return most;
}

bool AnyCall(const Event& /*call*/) { return true; }

}  // namespace

GapTeller::GapTeller(const Model& model, const Process& process)
    : model_(model), process_(process), roles_(model) {
  std::vector<Obstacle> by_name(model.names.size(), kObstacles);
  for (std::size_t i = 0; i < by_name.size(); ++i) {
    const std::string& name = model.names[i];
    if (Contains(name, "LaunchHostFunc") || Contains(name, "StreamAddCallback"))
      by_name[i] = kHostFunction;
    if (Contains(name, "StreamWait")) by_name[i] = kStreamWait;
  }
  for (const Event& call : process.calls) {
    const Obstacle obstacle =
        model.Does(call, kPrefetches) ? kPrefetch : by_name[model.ShapeOf(call).name];
    if (obstacle != kObstacles) obstacles_[obstacle].push_back(&call);
  }
  std::vector<bool> launched(model.kernel_names.size());
  for (const Event& kernel : process.kernels) {
    const std::uint32_t name = model.kernel_name_index[kernel.shape];
    if (!launched[name] && model.ShapeOf(kernel).graph_node == 0)
      first_launches_.push_back(kernel.correlation);
    launched[name] = true;
  }
  std::sort(first_launches_.begin(), first_launches_.end());
}

GapStory GapTeller::Tell(const DeviceGap& gap) {
  GapStory story;
  const std::int64_t own_code_ns = gap.duration() - TimeOfGapIn(gap, gap.calls, AnyCall);
  story.host = MainActivityIn(model_, gap, gap.calls, {"its own code", own_code_ns}, AnyCall);
  story.launch = CallFinder(process_.calls).Find(gap.next->correlation);
  if (story.launch == nullptr || !story.launch->timed()) return {story.host, {}};

  const std::uint32_t thread = model_.ShapeOf(*story.launch).thread;
  story.os_call = MainActivityIn(model_, gap, gap.os_calls, {}, [&](const Event& call) {
    return model_.ShapeOf(call).thread == thread && call.start <= story.launch->end;
  });
  const std::int64_t queued_at =
      QueuedAt(model_, gap.next_kind, *gap.next, story.launch, gap.start);
  story.queued_ns = gap.end - std::max(queued_at, gap.start);
  story.mostly_queued = story.queued_ns > gap.duration() / 2;
  story.cause = story.mostly_queued ? CauseWhileQueued(gap, story) : CauseWhileEmpty(gap, story);
  return story;
}

std::optional<std::string> GapTeller::InTheWay(Obstacle obstacle, const DeviceGap& gap) const {
  constexpr const char* kNames[kObstacles] = {"host function", "prefetch", "stream wait"};
  const std::vector<const Event*>& calls = obstacles_[obstacle];
  const auto first = std::partition_point(calls.begin(), calls.end(), [&](const Event* call) {
    return call->correlation <= gap.previous->correlation;
  });
  if (first == calls.end() || (*first)->correlation >= gap.next->correlation) return std::nullopt;
  return absl::StrCat(kNames[obstacle], " (", std::string(PlainCallName(model_.NameOf(**first))),
                      ")");
}

std::string GapTeller::CauseWhileQueued(const DeviceGap& gap, const GapStory& story) const {
  for (const Obstacle obstacle : {kHostFunction, kPrefetch}) {
    if (const std::optional<std::string> cause = InTheWay(obstacle, gap)) return *cause;
  }
  if (story.queued_ns <= kLaunchLatencyNs) return "launch latency";
  if (const std::optional<std::string> cause = InTheWay(kStreamWait, gap)) return *cause;
  if (gap.previous->correlation == gap.next->correlation) return "graph node";
  return "other process or driver";
}

std::string GapTeller::CauseWhileEmpty(const DeviceGap& gap, const GapStory& story) {
  const std::int64_t empty_ns = gap.duration() - story.queued_ns;
  const auto time_in = [&](auto test) { return TimeOfGapIn(gap, gap.calls, test); };
  // A library reads and unpacks its kernels between the calls that load them.
  if (time_in([&](const Event& call) { return LoadsLazily(call); }) > empty_ns / 4)
    return "lazy loading";
  if (time_in([&](const Event& call) { return model_.Does(call, kBlocks); }) > empty_ns / 2) {
    return InTheWay(kHostFunction, gap)
        .value_or(InTheWay(kPrefetch, gap).value_or("blocking call"));
  }
  // The driver makes OS calls of its own, so a CUDA call comes first.
  const std::uint32_t thread = model_.ShapeOf(*story.launch).thread;
  const auto on_thread = [&](const Event& call) { return model_.ShapeOf(call).thread == thread; };
  if (time_in(on_thread) > empty_ns / 2) return "CUDA calls";
  if (TimeOfGapIn(gap, gap.os_calls, on_thread) > empty_ns / 2) return "OS calls";
  return kHostCodeCause;
}

// By default, CUDA loads a library's code and each kernel when they are first needed.
bool GapTeller::LoadsLazily(const Event& call) {
  const std::string_view name = PlainCallName(model_.NameOf(call));
  if (roles_.Of(call) == CallRole::kLoadsModule) return Contains(name, "Library");
  if (call.duration() < kLoadingCallNs) return false;
  if (model_.Does(call, kLaunches))
    return std::binary_search(first_launches_.begin(), first_launches_.end(), call.correlation);
  for (const char* start : {"cudaFunc", "cuFunc", "cuKernel", "cuLibraryGet", "cuModuleGetFunction",
                            "cudaGetSymbol", "cudaOccupancy", "cuOccupancy"}) {
    if (StartsWith(name, start)) return true;
  }
  return false;
}

}  // namespace gpuprof::impl
