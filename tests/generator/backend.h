// What runs a program's CUDA calls: a GPU, or the stand-in.
//
// A call that the ledger lists by name, and any that allocates or makes the host wait, is made only
// where a method says so. Begin and End run outside every Session, and may do anything.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <vector>

#include "tests/generator/ledger.h"
#include "tests/generator/program.h"

namespace gpuprof::generator {

// A CUDA error that the program did not plant.
struct CudaError : std::runtime_error {
  CudaError(const std::string& what, bool gpu_faulted) : runtime_error(what), fault(gpu_faulted) {}
  bool fault;  // the GPU itself failed, and not just a call
};

struct KernelFacts {
  int least_registers;
  int most_registers;
  std::optional<double> occupancy;
  std::optional<std::int64_t> duration_ns;  // which only a stand-in knows
  std::optional<int> resident_blocks;       // on the whole device
  int static_shared_bytes;
  int local_bytes;
};

// The nodes of a graph have this tag, and no stream does.
inline constexpr int kNoTag = 1;

class Backend {
 public:
  virtual ~Backend() = default;

  virtual void Begin(Features features) = 0;
  // Waits for all work, and says how often each kernel counted itself.
  virtual KernelCounts End() = 0;
  // What CUDA says of a kernel that has run.
  virtual KernelFacts FactsOf(const Work& launch) = 0;
  // Of each copy and memset, if all take the same time.
  virtual std::optional<std::int64_t> TransferNs() { return std::nullopt; }
  virtual Peaks PeaksOfDevice() = 0;
  // By how much the trace's clocks may differ from the ledger's.
  virtual double ClockSlackNs() = 0;

  virtual void EnterThread() = 0;
  // As from cudaStreamGetId, for a stream that the program made.
  virtual std::uint64_t IdOf(Stream stream) = 0;
  virtual void RenewStream() = 0;

  // A kernel's grid is `tag` blocks high, which shows in a trace what stream it was given to.
  virtual void Submit(const Work& work, Stream stream, int tag) = 0;
  virtual void WaitForStream(Stream stream) = 0;  // cudaStreamSynchronize
  virtual void WaitForDevice() = 0;               // cudaDeviceSynchronize
  virtual void WaitForEvent(int event) = 0;       // cudaEventSynchronize
  virtual void RecordEvent(int event, Stream stream) = 0;
  virtual void FollowEvent(int event, Stream stream) = 0;

  // A loop's body ends with the kernel that steers it.
  virtual void BuildGraph(const step::BuildGraph& build) = 0;
  virtual void UpdateGraph(const step::BuildGraph& build) = 0;
  virtual void EnableNode(int graph, int node, bool enabled) = 0;
  virtual void LaunchGraph(int graph, Stream stream) = 0;  // cudaGraphLaunch
  virtual void DestroyGraph(int graph) = 0;

  // These two use the non-blocking stream. The first waits with cudaStreamSynchronize, and the
  // second launches a graph with cudaGraphLaunch.
  virtual void RunModule(const step::RunModule& module, int tag) = 0;
  virtual void LaunchFromDevice(const step::LaunchFromDevice& launch, int tag) = 0;

  // Managed memory is then written by the host.
  virtual void* Allocate(const step::Allocate& allocation) = 0;
  virtual void Free(const step::Allocate& allocation, void* address) = 0;
  // Uses the non-blocking stream. Without a prefetch, a kernel or the host touches every page.
  virtual void Migrate(void* address, std::int64_t bytes, bool to_device, bool prefetch,
                       int tag) = 0;

  virtual void ProfilerApi(bool start) = 0;
};

}  // namespace gpuprof::generator
