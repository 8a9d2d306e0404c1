#include "tests/generator/standin/standin_backend.h"

#include <cupti_activity.h>

#include <algorithm>
#include <utility>

#include "tests/generator/standin/standin_work.h"

namespace gpuprof::generator {
namespace {

// Makes this thread's calls go to the stream's context while it lives.
class ContextScope {
 public:
  explicit ContextScope(Stream stream) {
    standin::UseContext(stream == kOtherContextStream ? 2 : 1);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() { standin::UseContext(1); }
};

struct Allocator {
  const char* allocate;  // the calls that leave the records
  const char* free;
  int kind;
};

Allocator AllocatorOf(Memory memory) {
  // In the order of Memory.
  constexpr std::array<Allocator, 7> kAllocators = {
      {{"cudaMalloc", "cudaFree", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE},
       {"cudaMallocHost", "cudaFreeHost", CUPTI_ACTIVITY_MEMORY_KIND_PINNED},
       {"cudaMallocAsync", "cudaFreeAsync", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE},
       {"cudaHostAlloc", "cudaFreeHost", CUPTI_ACTIVITY_MEMORY_KIND_PINNED},
       {"cudaHostRegister", "cudaHostUnregister", CUPTI_ACTIVITY_MEMORY_KIND_PINNED},
       {"cuMemSetAccess", "cuMemUnmap", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE},
       {"cudaMallocManaged", "cudaFree", CUPTI_ACTIVITY_MEMORY_KIND_MANAGED}}};
  return kAllocators.at(static_cast<std::size_t>(memory));
}

void CpuFault(std::uint64_t address) {
  standin::UnifiedMemory(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT, address,
                         0, CUPTI_ACTIVITY_UNIFIED_MEMORY_ACCESS_TYPE_WRITE);
}

}  // namespace

void StandinBackend::Begin(Features features) {
  if (capture_stream_ == nullptr) {
    capture_stream_ = standin::CreateStream();
    streams_[kPerThreadStream] = standin::PerThreadStream();
    for (const Stream stream :
         {kBlockingStream, kNonBlockingStream, kRenewedStream, kOtherContextStream})
      streams_[stream] = standin::CreateStream();
  }
  if (!features[kDeviceLaunches]) return;
  if (relay_.nodes.empty()) {
    relay_.nodes.emplace_back().kernel = StandinKernel(kRelayKernel, kNoTag);
    standin::LoadModule({StandinKernel(kParentKernel, kNoTag).name, relay_.nodes[0].kernel.name,
                         "__cudaCDP2LaunchDeviceV2", "cudaGraphLaunch"});
  }
  relay_.handle = standin::Instantiate(relay_.nodes);
}

KernelCounts StandinBackend::End() {
  WaitForDevice();
  WaitForStream(kOtherContextStream);
  KernelCounts counts{};
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = counts_[i].exchange(0);
  return counts;
}

KernelFacts StandinBackend::FactsOf(const Work& launch) {
  const standin::Kernel kernel = StandinKernel(launch, kNoTag);
  const int blocks_per_sm = launch.way == Way::kCluster ? 1 : kernel.blocks_per_sm;
  return {kernel.registers,
          kernel.registers,
          blocks_per_sm * launch.block / 2048.0,
          kernel.duration_ns,
          blocks_per_sm * standin::kMultiprocessors,
          0,
          kernel.local_bytes};
}

void StandinBackend::RenewStream() {
  standin::DestroyStream(streams_[kRenewedStream]);
  streams_[kRenewedStream] = standin::CreateStream();
}

void StandinBackend::Launch(standin::Kernel kernel, Stream stream) {
  kernel.stream = streams_[stream];
  kernel.delay_ns = timeline_.BusyNs(stream);
  standin::Launch(kernel);
  if (kernel.result != 0) return;
  ++counts_[KernelOf(kernel)];
  timeline_.Occupy(stream, kernel.delay_ns + kernel.duration_ns);
}

void StandinBackend::Transfer(const Work& work, Stream stream) {
  standin::Transfer transfer = StandinTransfer(work);
  transfer.stream = streams_[stream];
  transfer.delay_ns = timeline_.BusyNs(stream);
  const std::int64_t busy_ns = transfer.delay_ns + transfer.duration_ns;
  const bool blocks =
      work.direction != Direction::kDeviceToDevice && (work.way == Way::kBlocking || work.pageable);
  if (blocks) transfer.wait_ns = busy_ns;
  standin::Submit(transfer);
  if (!blocks) timeline_.Occupy(stream, busy_ns);
}

void StandinBackend::Submit(const Work& work, Stream stream, int tag) {
  const ContextScope scope(stream);
  if (work.kind == Work::kHostFunction) return standin::Call("cudaLaunchHostFunc");
  if (work.kind != Work::kKernel) return Transfer(work, stream);
  for (int i = 0; i < work.times; ++i) Launch(StandinKernel(work, tag), stream);
}

void StandinBackend::WaitForStream(Stream stream) {
  const ContextScope scope(stream);
  standin::SyncStream(streams_[stream], timeline_.BusyNs(stream));
}

std::int64_t StandinBackend::UntilEventNs(int event) const {
  return std::max<std::int64_t>(0, event_ns_[event] - NowNs());
}

void StandinBackend::RecordEvent(int event, Stream stream) {
  standin::RecordEvent(streams_[stream]);
  event_ns_[event] = timeline_.BusyNs(stream);
  event_ns_[event] += NowNs();
}

void StandinBackend::FollowEvent(int event, Stream stream) {
  standin::WaitForEvent(streams_[stream]);
  timeline_.Occupy(stream, UntilEventNs(event));
}

// Makes the calls of a capture, which must not be taken for lost work.
void StandinBackend::Capture(const std::vector<Work>& nodes) {
  standin::BeginCapture(capture_stream_);
  for (standin::Node& node : StandinNodes(nodes)) {
    node.kernel.stream = node.transfer.stream = capture_stream_;
    if (node.type == standin::Node::kKernel) standin::Launch(node.kernel);
    if (node.type == standin::Node::kTransfer) standin::Submit(node.transfer);
  }
  standin::EndCapture(capture_stream_);
}

void StandinBackend::BuildGraph(const step::BuildGraph& build) {
  if (build.captured) Capture(build.nodes);
  Graph& graph = graphs_[build.graph];
  graph.nodes = StandinNodes(build.nodes);
  graph.handle = standin::Instantiate(graph.nodes);
}

void StandinBackend::UpdateGraph(const step::BuildGraph& build) {
  if (build.captured) Capture(build.nodes);
  Graph& graph = graphs_[build.graph];
  graph.nodes = StandinNodes(build.nodes);
  standin::UpdateGraph(graph.handle, graph.nodes);
}

void StandinBackend::EnableNode(int graph, int node, bool enabled) {
  graphs_[graph].nodes[node].enabled = enabled;
  standin::EnableNode(graphs_[graph].handle, node, enabled);
}

void StandinBackend::Count(const std::vector<standin::Node>& nodes) {
  for (const standin::Node& node : nodes) {
    if (node.type == standin::Node::kKernel && node.enabled) ++counts_[KernelOf(node.kernel)];
    for (int turn = 0; turn < node.iterations; ++turn) Count(node.body);
  }
}

// The launches of one graph run one after another, whatever their streams.
void StandinBackend::Replay(Graph& graph, Stream stream) {
  const std::int64_t delay_ns = std::max(timeline_.BusyNs(stream), graph.end_ns - NowNs());
  const std::int64_t busy_ns =
      delay_ns + standin::LaunchGraph(graph.handle, streams_[stream], delay_ns, true);
  timeline_.Occupy(stream, busy_ns);
  graph.end_ns = NowNs() + busy_ns;
  Count(graph.nodes);
}

// CUPTI then often has the name of the last module's kernel in the record.
void StandinBackend::RunModule(const step::RunModule& module, int tag) {
  standin::Kernel kernel = StandinKernel(module.kernel, tag);
  kernel.call = "cuLaunchKernel";
  kernel.stale_name = std::exchange(unloaded_name_, kernel.name);
  standin::LoadModule({kernel.name});
  Launch(kernel, kNonBlockingStream);
  WaitForStream(kNonBlockingStream);
  standin::UnloadModule();
}

// What the device launches leaves no record.
void StandinBackend::LaunchFromDevice(const step::LaunchFromDevice& launch, int tag) {
  if (launch.as_graph) {
    Replay(relay_, kNonBlockingStream);
    counts_[kRelayedKernel] += 2;
  } else {
    Launch(StandinKernel(kParentKernel, tag), kNonBlockingStream);
    counts_[kChildKernel] += launch.children;
  }
}

// An address is used again as soon as it is free.
void* StandinBackend::Allocate(const step::Allocate& allocation) {
  const ContextScope scope(allocation.stream);
  const Allocator allocator = AllocatorOf(allocation.memory);
  const std::uint64_t address =
      0x7f00'0000'0000 + (static_cast<std::uint64_t>(allocation.allocation) << 24);
  const bool is_virtual = allocation.memory == Memory::kVirtual;
  if (is_virtual) {
    standin::Call("cuMemCreate");
    standin::Call("cuMemMap");
  }
  standin::Allocate(allocator.allocate, allocator.kind, address, allocation.bytes,
                    allocation.memory == Memory::kPool ? streams_[allocation.stream] : nullptr);
  if (is_virtual) standin::Call("cuMemRelease");
  if (allocation.memory == Memory::kManaged) CpuFault(address);
  return reinterpret_cast<void*>(address);
}

void StandinBackend::Free(const step::Allocate& allocation, void* address) {
  const ContextScope scope(allocation.stream);
  const Allocator allocator = AllocatorOf(allocation.memory);
  const bool in_pool = allocation.memory == Memory::kPool;
  const std::int64_t busy_ns = allocation.stream == kOtherContextStream
                                   ? timeline_.BusyNs(kOtherContextStream)
                                   : timeline_.BusyNs();
  standin::Free(allocator.free, allocator.kind, reinterpret_cast<std::uint64_t>(address),
                allocation.bytes, in_pool ? streams_[allocation.stream] : nullptr,
                in_pool ? 0 : busy_ns);
}

void StandinBackend::Migrate(void* address, std::int64_t bytes, bool to_device, bool prefetch,
                             int tag) {
  const auto where = reinterpret_cast<std::uint64_t>(address);
  if (prefetch) {
    standin::Prefetch(streams_[kNonBlockingStream]);
  } else if (to_device) {
    standin::Kernel touch = StandinKernel(kTouchKernel, tag);
    touch.duration_ns = 200'000;
    Launch(touch, kNonBlockingStream);
    standin::UnifiedMemory(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, where, 3,
                           CUPTI_ACTIVITY_UNIFIED_MEMORY_ACCESS_TYPE_WRITE);
  } else {
    CpuFault(where);
  }
  standin::UnifiedMemory(to_device ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
                                   : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
                         where, bytes,
                         prefetch ? CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER
                                  : CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE);
}

Plan StandinPlan() {
  Plan plan;
  plan.make_backend = [] { return std::make_unique<StandinBackend>(); };
  plan.mix.real_gpu = false;
  plan.jobs = 2;
  return plan;
}

}  // namespace gpuprof::generator
