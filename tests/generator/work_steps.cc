#include "tests/generator/work_steps.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace gpuprof::generator {
namespace {

constexpr Interval kPerhapsOne{0, 1};

bool HasMemory(const std::vector<Work>& nodes) {
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const Work& node) { return node.kind == Work::kScratchMemory; });
}

// By CUDA's "API synchronization behavior".
Interval WaitsOf(const Work& work) {
  const bool is_transfer = work.kind == Work::kCopy || work.kind == Work::kMemset;
  if (!is_transfer || work.direction == Direction::kDeviceToDevice) return {};
  if (work.way != Way::kBlocking && !work.pageable) return {};
  // The driver waits for a copy from pageable memory only if it cannot stage it.
  const bool staged = work.pageable && work.direction == Direction::kHostToDevice;
  return staged || work.bytes == 0 ? kPerhapsOne : Exactly(1);
}

}  // namespace

WorkSteps::WorkSteps(Backend& backend, Bookkeeper& books, Features features)
    : backend_(backend), books_(books) {
  for (int stream = 0; stream < kOtherContextStream; ++stream)
    EnterStream(static_cast<Stream>(stream));
  if (features[kSecondContext]) EnterStream(kOtherContextStream);
}

void WorkSteps::EnterStream(Stream stream) {
  const std::uint64_t id = stream < kBlockingStream ? 0 : backend_.IdOf(stream);
  books_.Edit([&](Ledger& ledger) {
    streams_[stream] = static_cast<int>(ledger.streams.size());
    ledger.streams.push_back({stream, id});
  });
}

void WorkSteps::AddWait(const char* name, Moment call) {
  books_.AddCall(name, call);
  books_.AddWaits(call);
}

void WorkSteps::AddKernel(Kernel kernel, Moment call, int stream, int times) {
  Entry entry = Bookkeeper::Begin(Subject::kKernels, call, Exactly(times));
  entry.name = NameOf(kernel);
  entry.stream = stream;
  books_.Add(entry);
}

// The driver backs a graph's memory with pieces of its own choosing, when it sees fit.
void WorkSteps::AddGraphMemory(Moment call) {
  Entry entry = Bookkeeper::Begin(Subject::kAllocations, call, kPerhapsOne);
  entry.bytes = {0, 32 << 20};
  books_.Add(entry);
}

void WorkSteps::AddWork(const Work& work, Moment call, int stream, int runs) {
  const int times = runs * work.times;
  if (times == 0 || work.way == Way::kRefused) return;
  Entry entry = Bookkeeper::Begin(Subject::kKernels, call, Exactly(times));
  entry.stream = stream;
  switch (work.kind) {
    case Work::kKernel:
      entry.name = NameOf(work.kernel);
      entry.launch = work;
      // The GPU's timer ticks coarsely, and CUPTI rescales it.
      entry.time_ns.low = std::max(0, work.spin_us * 900 - 2000);
      break;
    case Work::kCopy:
    case Work::kMemset:
      entry.subject = work.kind == Work::kCopy ? Subject::kCopies : Subject::kMemsets;
      entry.direction = work.direction;
      entry.transfer = work;
      entry.bytes = Exactly(static_cast<double>(work.bytes * times));
      if (work.bytes == 0) entry.count.low = 0;
      break;
    case Work::kWhile:
      AddKernel(kSteerKernel, call, stream, times);
      [[fallthrough]];
    case Work::kChild:
    case Work::kIf:
      for (const Work& node : work.body) AddWork(node, call, stream, times);
      return;
    case Work::kScratchMemory:
      return AddGraphMemory(call);
    case Work::kHostFunction:
      return;
  }
  books_.Add(entry);
}

void WorkSteps::Do(const step::Submit& submit) {
  const int stream = streams_[submit.stream];
  const Moment call = Timed([&] { backend_.Submit(submit.work, submit.stream, TagOf(stream)); });
  AddWork(submit.work, call, stream, 1);
  if (const Interval waits = WaitsOf(submit.work); waits.high > 0) books_.AddWaits(call, waits);
  if (submit.work.way == Way::kRefused) books_.AddFailedCalls(call, submit.work.times);
  if (submit.work.way == Way::kCooperative)
    books_.AddCall("cudaLaunchCooperativeKernel", call, submit.work.times);
  if (submit.work.way == Way::kDriverExtended)
    books_.AddCall("cuLaunchKernelEx", call, submit.work.times);
}

void WorkSteps::Do(const step::WaitForStream& wait) {
  const Moment call = Timed([&] { backend_.WaitForStream(wait.stream); });
  AddWait("cudaStreamSynchronize", call);
  if (wait.stream == kPerThreadStream) return;  // whose number stands for every thread's
  books_.Edit([&](Ledger& ledger) { ledger.drains.push_back({call, streams_[wait.stream]}); });
}

void WorkSteps::Do(const step::WaitForDevice&) {
  const Moment call = Timed([&] { backend_.WaitForDevice(); });
  AddWait("cudaDeviceSynchronize", call);
  books_.Edit([&](Ledger& ledger) {
    ledger.drains.push_back({call, Entry::kAnyStream});
    for (Entry& entry : ledger.entries) {
      if (entry.settled_ns == kNever) entry.settled_ns = call.after_ns;
    }
  });
}

void WorkSteps::Do(const step::WaitForEvent& wait) {
  AddWait("cudaEventSynchronize", Timed([&] { backend_.WaitForEvent(wait.event); }));
}

void WorkSteps::Do(const step::RecordEvent& record) {
  backend_.RecordEvent(record.event, record.stream);
}

void WorkSteps::Do(const step::FollowEvent& follow) {
  backend_.FollowEvent(follow.event, follow.stream);
}

void WorkSteps::Do(const step::RenewStream&) {
  backend_.RenewStream();
  EnterStream(kRenewedStream);
}

void WorkSteps::Do(const step::Sleep& sleep) {
  std::this_thread::sleep_for(std::chrono::microseconds(sleep.us));
}

void WorkSteps::Do(const step::BuildGraph& build) {
  if (graphs_[build.graph]) return;
  const Moment call = Timed([&] { backend_.BuildGraph(build); });
  if (HasMemory(build.nodes)) AddGraphMemory(call);
  graphs_[build.graph] = {build, {}};
}

// CUDA may run a graph's nodes on streams of its own.
void WorkSteps::Do(const step::LaunchGraph& launch) {
  const std::optional<Graph>& graph = graphs_[launch.graph];
  if (!graph) return;
  const Moment call = Timed([&] { backend_.LaunchGraph(launch.graph, launch.stream); });
  books_.AddCall("cudaGraphLaunch", call);
  int index = 0;
  for (const Work& node : graph->build.nodes) {
    if (graph->disabled.count(index++) == 0) AddWork(node, call, Entry::kAnyStream, 1);
  }
}

void WorkSteps::Do(const step::UpdateGraph& update) {
  std::optional<Graph>& graph = graphs_[update.graph];
  if (!graph || !IsFlat(graph->build.nodes) || HasMemory(graph->build.nodes)) return;
  if (graph->build.nodes.empty() || !graph->disabled.empty()) return;
  for (Work& node : graph->build.nodes) {
    node.kernel = static_cast<Kernel>((node.kernel + 1) % kSteerKernel);
    node.bytes = std::min(node.bytes + 256, kMaxCopyBytes);
  }
  backend_.UpdateGraph(graph->build);
}

// Only the nodes of a graph that was built by hand are known by their handles.
void WorkSteps::Do(const step::ToggleNode& toggle) {
  std::optional<Graph>& graph = graphs_[toggle.graph];
  if (!graph || graph->build.captured || !IsFlat(graph->build.nodes)) return;
  const std::vector<Work>& nodes = graph->build.nodes;
  const auto node = static_cast<std::size_t>(toggle.node);
  if (node >= nodes.size() || nodes[node].kind > Work::kMemset) return;
  const bool enabled = graph->disabled.erase(toggle.node) > 0;
  if (!enabled) graph->disabled.insert(toggle.node);
  backend_.EnableNode(toggle.graph, toggle.node, enabled);
}

void WorkSteps::Do(const step::DestroyGraph& destroy) {
  if (!graphs_[destroy.graph]) return;
  backend_.DestroyGraph(destroy.graph);
  graphs_[destroy.graph].reset();
}

void WorkSteps::Do(const step::RunModule& module) {
  const int stream = streams_[kNonBlockingStream];
  const Moment call = Timed([&] { backend_.RunModule(module, TagOf(stream)); });
  AddKernel(module.kernel, call, stream);
  books_.AddCall("cudaStreamSynchronize", call);
  books_.AddWaits(call, {1, 3});  // loading and unloading may wait too
}

void WorkSteps::Do(const step::LaunchFromDevice& launch) {
  const int stream = streams_[kNonBlockingStream];
  const Moment call = Timed([&] { backend_.LaunchFromDevice(launch, TagOf(stream)); });
  if (launch.as_graph) {
    books_.AddCall("cudaGraphLaunch", call);
    AddKernel(kRelayKernel, call, Entry::kAnyStream);
    AddKernel(kRelayedKernel, call, Entry::kAnyStream, 2);
  } else {
    AddKernel(kParentKernel, call, stream);
    AddKernel(kChildKernel, call, Entry::kAnyStream, launch.children);
  }
}

}  // namespace gpuprof::generator
