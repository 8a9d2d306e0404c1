// Runs generated programs on the stand-in for CUDA and CUPTI. A process may make only one.
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "tests/generator/backend.h"
#include "tests/generator/plan.h"
#include "tests/generator/standin/timeline.h"
#include "tests/standin/standin.h"

namespace gpuprof::generator {

class StandinBackend : public Backend {
 public:
  StandinBackend() { standin::Install(); }

  void Begin(Features features) override;
  KernelCounts End() override;
  KernelFacts FactsOf(const Work& launch) override;
  std::optional<std::int64_t> TransferNs() override { return standin::Transfer().duration_ns; }
  // An H100's, by its data sheet's clocks.
  Peaks PeaksOfDevice() override { return {3.35232e12, 66.90816e12}; }
  double ClockSlackNs() override { return 100'000; }

  void EnterThread() override {}
  std::uint64_t IdOf(Stream stream) override { return standin::CudaIdOf(streams_[stream]); }
  void RenewStream() override;

  void Submit(const Work& work, Stream stream, int tag) override;
  void WaitForStream(Stream stream) override;
  void WaitForDevice() override { standin::SyncDevice(timeline_.BusyNs()); }
  void WaitForEvent(int event) override { standin::SyncEvent(UntilEventNs(event)); }
  void RecordEvent(int event, Stream stream) override;
  void FollowEvent(int event, Stream stream) override;

  void BuildGraph(const step::BuildGraph& build) override;
  void UpdateGraph(const step::BuildGraph& build) override;
  void EnableNode(int graph, int node, bool enabled) override;
  void LaunchGraph(int graph, Stream stream) override { Replay(graphs_[graph], stream); }
  void DestroyGraph(int) override { standin::Call("cudaGraphExecDestroy"); }

  void RunModule(const step::RunModule& module, int tag) override;
  void LaunchFromDevice(const step::LaunchFromDevice& launch, int tag) override;

  void* Allocate(const step::Allocate& allocation) override;
  void Free(const step::Allocate& allocation, void* address) override;
  void Migrate(void* address, std::int64_t bytes, bool to_device, bool prefetch, int tag) override;

  void ProfilerApi(bool start) override { standin::ProfilerApi(start); }

 private:
  struct Graph {
    standin::Graph handle = nullptr;
    std::vector<standin::Node> nodes;
    std::int64_t end_ns = 0;  // of its latest launch
  };

  void Launch(standin::Kernel kernel, Stream stream);
  void Transfer(const Work& work, Stream stream);
  void Capture(const std::vector<Work>& nodes);
  void Replay(Graph& graph, Stream stream);
  void Count(const std::vector<standin::Node>& nodes);
  [[nodiscard]] std::int64_t UntilEventNs(int event) const;

  Timeline timeline_;
  std::array<standin::Stream, kStreamCount> streams_{};
  standin::Stream capture_stream_ = nullptr;
  std::array<std::int64_t, kEventCount> event_ns_{};
  std::array<Graph, kGraphCount> graphs_;
  Graph relay_;
  const char* unloaded_name_ = nullptr;
  std::array<std::atomic<std::uint32_t>, kKernelCount> counts_{};
};

// Two processes at once, with Detach beside threads and graphs too.
Plan StandinPlan();

}  // namespace gpuprof::generator
