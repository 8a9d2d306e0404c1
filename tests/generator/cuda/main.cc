// Runs generated programs on GPU 0.

#include <cuda_profiler_api.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <thread>

#include "absl/strings/substitute.h"
#include "tests/generator/campaign.h"
#include "tests/generator/cuda/allocator.h"
#include "tests/generator/cuda/check.h"
#include "tests/generator/cuda/device_launches.h"
#include "tests/generator/cuda/graph_builder.h"

namespace gpuprof::generator {
namespace {

// A kernel named $0, whose first block adds one to its argument's target.
constexpr char kModulePtx[] = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry $0(.param .u64 counter) {
  .reg .u64 %address;
  .reg .u32 %row;
  .reg .pred %first;
  ld.param.u64 %address, [counter];
  cvta.to.global.u64 %address, %address;
  mov.u32 %row, %ctaid.y;
  setp.eq.u32 %first, %row, 0;
  @%first red.global.add.u32 [%address], 1;
  ret;
}
)";

using ParentLauncher = decltype(&LaunchParent);

ParentLauncher LoadParentLauncher() {
  const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe")
                                         .replace_filename("libgenerated_device_launches.so");
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* launcher = library == nullptr ? nullptr : dlsym(library, "LaunchParent");
  if (launcher == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<ParentLauncher>(launcher);
}

int Attribute(cudaDeviceAttr attribute) {
  int value = 0;
  MUST(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

// Makes a context current while it lives, unless that is null.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context) : context_(context) {
    if (context_ != nullptr) MUST(cuCtxPushCurrent(context_));
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (context_ != nullptr) cuCtxPopCurrent(&context_);
  }

 private:
  CUcontext context_;
};

// Contexts, streams and events last from one program to the next.
class CudaBackend : public Backend {
 public:
  void Begin(Features features) override {
    if (!bench_) StartCuda();
    if (features[kSecondContext] && !other_bench_) StartSecondContext();
    if (features[kManaged]) RequireFreeMemory();
    if (features[kDeviceLaunches] && launch_parent_ == nullptr)
      launch_parent_ = LoadParentLauncher();
  }

  KernelCounts End() override {
    KernelCounts counts{};
    bench_->Collect(counts);
    const ContextScope scope(other_context_);
    if (other_bench_) other_bench_->Collect(counts);
    return counts;
  }

  KernelFacts FactsOf(const Work& launch) override {
    cudaFuncAttributes attributes{};
    MUST(cudaFuncGetAttributes(&attributes, AddressOf(launch.kernel)));
    // A launch takes 16 registers at least, and CUPTI may give either number.
    KernelFacts facts{attributes.numRegs,
                      std::max(attributes.numRegs, 16),
                      {},
                      {},
                      {},
                      static_cast<int>(attributes.sharedSizeBytes),
                      static_cast<int>(attributes.localSizeBytes)};
    if (launch.way == Way::kCluster) return facts;
    int blocks = 0;
    MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, AddressOf(launch.kernel),
                                                       launch.block, launch.shared_bytes));
    facts.occupancy = static_cast<double>(blocks * launch.block) /
                      Attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    facts.resident_blocks = blocks * Attribute(cudaDevAttrMultiProcessorCount);
    return facts;
  }

  Peaks PeaksOfDevice() override {
    constexpr double kTransfersPerClock = 2;
    Peaks peaks{kTransfersPerClock * 1e3 * Attribute(cudaDevAttrMemoryClockRate) *
                    Attribute(cudaDevAttrGlobalMemoryBusWidth) / 8,
                {}};
    // An SM of Hopper does 256 FP32 operations a clock.
    if (Attribute(cudaDevAttrComputeCapabilityMajor) == 9) {
      peaks.flops_per_second =
          256e3 * Attribute(cudaDevAttrClockRate) * Attribute(cudaDevAttrMultiProcessorCount);
    }
    return peaks;
  }

  double ClockSlackNs() override { return 1e6; }

  void EnterThread() override { MUST(cudaSetDevice(0)); }

  std::uint64_t IdOf(Stream stream) override {
    const ContextScope scope(ContextOf(stream));
    unsigned long long id = 0;
    MUST(cudaStreamGetId(streams_[stream], &id));
    return id;
  }

  void RenewStream() override {
    MUST(cudaStreamDestroy(streams_[kRenewedStream]));
    MakeStream(kRenewedStream);
  }

  void Submit(const Work& work, Stream stream, int tag) override {
    const ContextScope scope(ContextOf(stream));
    (stream == kOtherContextStream ? other_bench_ : bench_)->Submit(work, streams_[stream], tag);
  }

  void WaitForStream(Stream stream) override {
    const ContextScope scope(ContextOf(stream));
    MUST(cudaStreamSynchronize(streams_[stream]));
  }
  void WaitForDevice() override { MUST(cudaDeviceSynchronize()); }
  void WaitForEvent(int event) override { MUST(cudaEventSynchronize(events_[event])); }
  void RecordEvent(int event, Stream stream) override {
    MUST(cudaEventRecord(events_[event], streams_[stream]));
  }
  void FollowEvent(int event, Stream stream) override {
    MUST(cudaStreamWaitEvent(streams_[stream], events_[event], 0));
  }

  void BuildGraph(const step::BuildGraph& build) override {
    Graph& graph = graphs_[build.graph];
    graph.built = builder_->Build(build);
    MUST(cudaGraphInstantiate(&graph.exec, graph.built.graph, 0));
  }
  void UpdateGraph(const step::BuildGraph& build) override {
    cudaGraph_t changed = builder_->Build(build).graph;
    cudaGraphExecUpdateResultInfo result{};
    MUST(cudaGraphExecUpdate(graphs_[build.graph].exec, changed, &result));
    MUST(cudaGraphDestroy(changed));
  }
  void EnableNode(int graph, int node, bool enabled) override {
    MUST(cudaGraphNodeSetEnabled(graphs_[graph].exec, graphs_[graph].built.nodes.at(node),
                                 enabled ? 1 : 0));
  }
  void LaunchGraph(int graph, Stream stream) override {
    MUST(cudaGraphLaunch(graphs_[graph].exec, streams_[stream]));
  }
  void DestroyGraph(int graph) override {
    MUST(cudaGraphExecDestroy(graphs_[graph].exec));
    MUST(cudaGraphDestroy(graphs_[graph].built.graph));
  }

  void RunModule(const step::RunModule& module, int tag) override {
    const std::string name = NameOf(module.kernel);
    const std::string ptx = absl::Substitute(kModulePtx, name);
    const auto run = [&](CUfunction function) {
      unsigned* counter = bench_->counters() + module.kernel;
      void* arguments[] = {&counter};
      MUST(cuLaunchKernel(function, 1, tag, 1, 1, 1, 1, 0, streams_[kNonBlockingStream], arguments,
                          nullptr));
      WaitForStream(kNonBlockingStream);
    };
    if (module.as_library) {
      CUlibrary library = nullptr;
      CUkernel kernel = nullptr;
      MUST(cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
      MUST(cuLibraryGetKernel(&kernel, library, name.c_str()));
      run(reinterpret_cast<CUfunction>(kernel));
      return MUST(cuLibraryUnload(library));
    }
    CUmodule loaded = nullptr;
    CUfunction function = nullptr;
    MUST(cuModuleLoadData(&loaded, ptx.c_str()));
    MUST(cuModuleGetFunction(&function, loaded, name.c_str()));
    run(function);
    MUST(cuModuleUnload(loaded));
  }

  void LaunchFromDevice(const step::LaunchFromDevice& launch, int tag) override {
    if (launch.as_graph)
      throw std::logic_error("Only the stand-in launches graphs from the device.");
    MUST(launch_parent_(streams_[kNonBlockingStream], bench_->counters(), launch.children, tag));
  }

  void* Allocate(const step::Allocate& allocation) override {
    const ContextScope scope(ContextOf(allocation.stream));
    return AllocateMemory(allocation.memory, allocation.bytes, streams_[allocation.stream]);
  }
  void Free(const step::Allocate& allocation, void* address) override {
    const ContextScope scope(ContextOf(allocation.stream));
    FreeMemory(allocation.memory, address, allocation.bytes, streams_[allocation.stream]);
  }
  void Migrate(void* address, std::int64_t bytes, bool to_device, bool prefetch, int tag) override {
    cudaStream_t stream = streams_[kNonBlockingStream];
    if (prefetch) {
      const cudaMemLocation target{to_device ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost,
                                   0};
      MUST(cudaMemPrefetchAsync(address, bytes, target, 0, stream));
    } else if (to_device) {
      bench_->Touch(address, bytes, stream, tag);
    } else {
      std::memset(address, 3, bytes);
    }
  }

  void ProfilerApi(bool start) override { MUST(start ? cudaProfilerStart() : cudaProfilerStop()); }

 private:
  struct Graph {
    BuiltGraph built;
    cudaGraphExec_t exec = nullptr;
  };

  [[nodiscard]] CUcontext ContextOf(Stream stream) const {
    return stream == kOtherContextStream ? other_context_ : nullptr;
  }

  void MakeStream(Stream stream) {
    MUST(cudaStreamCreateWithFlags(
        &streams_[stream], stream == kBlockingStream ? cudaStreamDefault : cudaStreamNonBlocking));
  }

  void StartCuda() {
    MUST(cudaSetDevice(0));
    bench_ = std::make_unique<Workbench>();
    builder_ = std::make_unique<GraphBuilder>(*bench_);
    streams_[kPerThreadStream] = cudaStreamPerThread;
    for (const Stream stream : {kBlockingStream, kNonBlockingStream, kRenewedStream})
      MakeStream(stream);
    for (cudaEvent_t& event : events_) MUST(cudaEventCreate(&event));
  }

  void StartSecondContext() {
    MUST(cuCtxCreate(&other_context_, nullptr, 0, 0));
    other_bench_ = std::make_unique<Workbench>();
    MakeStream(kOtherContextStream);
    MUST(cuCtxPopCurrent(&other_context_));
  }

  std::unique_ptr<Workbench> bench_;
  std::unique_ptr<GraphBuilder> builder_;
  CUcontext other_context_ = nullptr;
  std::unique_ptr<Workbench> other_bench_;
  ParentLauncher launch_parent_ = nullptr;
  std::array<cudaStream_t, kStreamCount> streams_{};
  std::array<cudaEvent_t, kEventCount> events_{};
  std::array<Graph, kGraphCount> graphs_;
};

}  // namespace
}  // namespace gpuprof::generator

int main(int argc, char** argv) {
  namespace generator = gpuprof::generator;
  generator::Plan defaults;
  defaults.make_backend = [] { return std::make_unique<generator::CudaBackend>(); };
  defaults.jobs = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  const std::optional<generator::Plan> plan = generator::ParseArguments(argc, argv, defaults);
  return plan ? generator::RunCampaign(*plan, std::cout) : 2;
}
