// What is kept, and what that costs, when work runs long or comes fast.

#include <cstdint>
#include <thread>

#include "tests/gpu/gpu_testing.h"
#include "tests/gpu/launching_threads.h"

namespace gpuprof::testing {
namespace {

// A running kernel makes CUPTI hold its buffers back. A million kernels fill over 200 MiB of them.
class FloodBesideLongKernel {
 public:
  static constexpr int kKernels = 1000000;

  FloodBesideLongKernel()
      : graph_(Capture(stream_, [&] {
          for (int i = 0; i < kGraphKernels; ++i) Tiny(stream_);
        })) {
    Replay(10);
  }

  // Returns by how many MiB the process grew.
  std::int64_t Run() {
    const std::int64_t before_kib = ProcessStatus("VmRSS");
    held_.Launch(NewStream(), 30s);
    for (int done = 0; done < kKernels; done += 50 * kGraphKernels) Replay(50);
    const std::int64_t after_kib = ProcessStatus("VmRSS");
    CHECK(held_.Release());
    return (after_kib - before_kib) >> 10;
  }

 private:
  static constexpr int kGraphKernels = 1000;

  void Replay(int times) {
    for (int i = 0; i < times; ++i) CUDA_OK(cudaGraphLaunch(graph_, stream_));
    CUDA_OK(cudaStreamSynchronize(stream_));
  }

  HeldKernel held_;
  cudaStream_t stream_ = NewStream();
  cudaGraphExec_t graph_;
};

TEST_CASE("beside a long kernel the memory cap holds, and what does not fit is counted") {
  GPUPROF_SKIP_WITHOUT_GPU();
  AttachEarly();
  FloodBesideLongKernel flood;
  Session session(Options().SetKeepLast(120s).SetMemoryCap(32 << 20));
  CHECK(flood.Run() < 32 + 64);  // CUPTI has memory of its own.
  const Trace trace = session.Stop();
  CheckNotDenied(trace, Kernels("tiny").Count() == FloodBesideLongKernel::kKernels);
  GPUPROF_CHECK(trace, Kernels("tiny").Count() >= 1);
  const SourceCoverage kernels = CoverageOf(trace).Of(Source::kKernels);
  INFO(kernels);
  if (kernels.state != CoverageState::kComplete) CHECK_HAS(kernels.reason, "memory cap");
}

TEST_CASE("beside a long kernel memory stays bounded after Stop") {
  GPUPROF_SKIP_WITHOUT_GPU();
  AttachEarly();
  FloodBesideLongKernel flood;
  GPUPROF_CHECK(Profile([] { Tiny(); }), Kernels().Count() == 1);
  CHECK(flood.Run() < 8 + 64);  // gpuprof's buffers, and CUPTI's own memory
}

TEST_CASE("a flight recorder keeps a stall that began before the time that it keeps") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Session recorder(Options().SetKeepLast(500ms));
  {
    Range request("request");
    Spin(1200000000);
    CUDA_OK(cudaDeviceSynchronize());
  }
  const Trace trace = recorder.Snapshot();
  GPUPROF_CHECK(trace, Kernels("spin").Count() >= 1 && Kernels().MaxTime() >= 500ms);
  GPUPROF_CHECK(trace, Syncs().Count() >= 1);
}

TEST_CASE("a flight recorder with a small cap holds the newest kernels", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  Tiny();
  const Session recorder(Options().SetKeepLast(1s).SetMemoryCap(200000));
  const LaunchingThreads threads(4, LaunchAndWait);
  for (int i = 0; i < 3; ++i) {
    std::this_thread::sleep_for(300ms);
    GPUPROF_CHECK(recorder.Snapshot(), Kernels("tiny").Count() >= 1);
  }
}

}  // namespace
}  // namespace gpuprof::testing
