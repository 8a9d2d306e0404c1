// Repeat and Compare, beside a stopwatch and beside nvbench's method.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <vector>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

double MedianOfRuns(std::vector<double> values) {
  REQUIRE(!values.empty());
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// As one times a callable by hand.
double StopwatchNs(const std::function<void()>& fn) {
  std::vector<double> times;
  for (int run = 0; run < 45; ++run) {
    const auto start = Clock::now();
    fn();
    cudaDeviceSynchronize();
    times.push_back(std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }
  return MedianOfRuns(times);
}

// nvbench's cold measurement. It flushes L2, and holds the stream with a kernel until two events
// and the work between them are all queued, so that the events do not time the launch call.
class NvbenchMethod {
 public:
  explicit NvbenchMethod(cudaStream_t stream) : stream_(stream) {
    CUDA_OK(cudaDeviceGetAttribute(&l2_bytes_, cudaDevAttrL2CacheSize, 0));
    buffer_ = DeviceBytes(static_cast<std::size_t>(l2_bytes_));
    CUDA_OK(cudaEventCreate(&start_));
    CUDA_OK(cudaEventCreate(&stop_));
  }

  double MedianNs(const std::function<void()>& launch) {
    launch();  // loading a kernel would wait for the one that holds the stream
    std::vector<double> times(40);
    for (double& ns : times) ns = OneRunNs(launch);
    return MedianOfRuns(times);
  }

 private:
  double OneRunNs(const std::function<void()>& launch) {
    CUDA_OK(cudaMemsetAsync(buffer_, 0, static_cast<std::size_t>(l2_bytes_), stream_));
    CUDA_OK(cudaStreamSynchronize(stream_));
    blocker_.Launch(stream_, 1s);
    CUDA_OK(cudaEventRecord(start_, stream_));
    launch();
    CUDA_OK(cudaEventRecord(stop_, stream_));
    REQUIRE(blocker_.Release());
    float ms = 0;
    CUDA_OK(cudaEventElapsedTime(&ms, start_, stop_));
    return 1e6 * ms;
  }

  cudaStream_t stream_;
  HeldKernel blocker_;
  int l2_bytes_ = 0;
  void* buffer_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

constexpr TimingPlan kColdPlan{40, 5, true};

TEST_CASE("cold GPU time agrees with nvbench's method", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  void* data = DeviceBytes(1 << 30);
  struct Case {
    std::string name;
    std::function<void()> launch;
    double events_ns = 0;
  };
  std::vector<Case> cases;
  for (const std::int64_t us : {10, 50, 100, 200, 1000})
    cases.push_back({"spin " + std::to_string(us) + " us", [=] { Spin(1000 * us, stream); }});
  for (const std::size_t mib : {4, 16, 64, 256, 1024}) {
    const std::string size = std::to_string(mib) + " MiB";
    const std::size_t count = mib << 18;
    cases.push_back(
        {"scale " + size, [=] { ScaleFloats(static_cast<float*>(data), count, stream); }});
    cases.push_back({"fill " + size, [=] { Fill(static_cast<int*>(data), count, stream); }});
  }
  // All before the first Session, so that they have none of CUPTI's cost.
  NvbenchMethod nvbench(stream);
  for (Case& each : cases) each.events_ns = nvbench.MedianNs(each.launch);

  // The events also time the GPU's start and end of the kernel, which take a few microseconds.
  constexpr double kEventsCostNs = 4000;
  for (const Case& each : cases) {
    const Timing timing = Repeat(each.launch, kColdPlan);
    REQUIRE_OK(timing.status);
    const double ns = MedianOfRuns(timing.runs_ns);
    std::printf("%-15s events %9.1f us, gpuprof %9.1f us: %+5.1f%%\n", each.name.c_str(),
                each.events_ns / 1e3, ns / 1e3, 100 * (ns / each.events_ns - 1));
    CAPTURE(each.name);
    CHECK(std::fabs(ns - each.events_ns) <= std::max(0.03 * each.events_ns, kEventsCostNs));
  }
}

TEST_CASE("data that fits in L2 is slower cold, and the flush leaves nothing behind", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  auto* data = static_cast<float*>(DeviceBytes(4 << 20));
  const auto scale = [&] { ScaleFloats(data, 1 << 20, nullptr); };
  const double warm_ns = MedianOfRuns(Repeat(scale).runs_ns);
  Timing cold;
  const Trace around = Profile([&] { cold = Repeat(scale, kColdPlan); });
  REQUIRE_OK(cold.status);
  std::cout << "warm " << warm_ns << " ns, cold " << MedianOfRuns(cold.runs_ns) << " ns\n";
  CHECK(MedianOfRuns(cold.runs_ns) > 1.2 * warm_ns);
  CheckComplete(around);
  GPUPROF_CHECK(around, Memsets().Count() == 45 && Allocations().Count() == 1);
  GPUPROF_CHECK(around, ApiCalls("cuMemFree").Count() == 1);

  // A reset takes the flush's buffer with it.
  const auto reset = [] {
    CUDA_OK(cudaDeviceReset());
    CUDA_OK(cudaFree(nullptr));
  };
  REQUIRE_OK(Repeat([] { Tiny(); }, {2, 0, true}, {}, reset).status);
  CUDA_OK(cudaDeviceSynchronize());
}

TEST_CASE("wall time agrees with a stopwatch where busy time does not", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  auto* data = static_cast<float*>(DeviceBytes(4096));
  const auto launches = [&] {
    for (int i = 0; i < 200; ++i) ScaleFloats(data, 32, stream);
  };
  const auto waits = [&] {
    for (int i = 0; i < 200; ++i) {
      ScaleFloats(data, 32, stream);
      cudaStreamSynchronize(stream);
    }
  };
  cudaGraphExec_t exec = Capture(stream, launches);
  const auto graph = [&] { cudaGraphLaunch(exec, stream); };
  const double plain_ns = StopwatchNs(launches);
  const double graph_ratio = StopwatchNs(graph) / plain_ns;
  const double waits_ratio = StopwatchNs(waits) / plain_ns;
  std::cout << "stopwatch: " << plain_ns << " ns; graph " << graph_ratio << ", waits "
            << waits_ratio << '\n';
  REQUIRE(graph_ratio < 0.7);
  REQUIRE(waits_ratio > 1.5);

  const Timing graphed = Compare(graph, launches);
  std::cout << Check(graphed, TimeRatio() <= 0.7 && WallTimeRatio() <= 0.7 && GpuSpanRatio() <= 0.7)
            << "launches: " << MedianOfRuns(graphed.baseline_wall_ns) << " ns\n";
  GPUPROF_CHECK(graphed, WallTimeRatio() <= 0.7 && GpuSpanRatio() <= 0.7);
  CHECK_HAS(Check(graphed, TimeRatio() <= 0.7), "WallTimeRatio() is 0.");

  const Timing waited = Compare(waits, launches);
  std::cout << Check(waited, TimeRatio() <= 1.1);
  GPUPROF_CHECK(waited, WallTimeRatio() >= 1.5);
  CHECK_HAS(Check(waited, TimeRatio() <= 1.1), "Wall time");

  const Timing spun = Repeat([&] { Spin(1000000, stream); }, {}, {}, [] { Spin(500000); });
  std::cout << Check(spun, WallTime() <= 1.1ms);
  GPUPROF_CHECK(spun, WallTime() >= 1ms && WallTime() <= 1.1ms && GpuSpan() <= 1.01ms);
}

// A process that holds a context on the GPU while this lives.
class GpuNeighbour {
 public:
  GpuNeighbour() {
    int ready[2] = {};
    REQUIRE((pipe(ready) == 0 && pipe(leave_) == 0));
    pid_ = fork();
    char byte = 0;
    if (pid_ == 0) {
      close(leave_[1]);
      const bool told = cudaFree(nullptr) == cudaSuccess && write(ready[1], &byte, 1) == 1;
      _exit(told && read(leave_[0], &byte, 1) == 0 ? 0 : 1);
    }
    close(ready[1]);
    REQUIRE(read(ready[0], &byte, 1) == 1);
  }
  GpuNeighbour(const GpuNeighbour&) = delete;
  GpuNeighbour& operator=(const GpuNeighbour&) = delete;
  ~GpuNeighbour() {
    close(leave_[1]);
    waitpid(pid_, nullptr, 0);
  }

 private:
  pid_t pid_ = 0;
  int leave_[2] = {};
};

TEST_CASE("a GPU that another process uses is never quiet", "[alone]") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const auto on_quiet_gpu = [] {
    return Check(Repeat([] { Tiny(); }, {10, 1, false, true}), GpuTime() <= 1ms);
  };
  {
    const GpuNeighbour neighbour;
    const Verdict shared = on_quiet_gpu();
    std::cout << "beside another process: " << shared;
    CHECK(shared.inconclusive());
  }
  // Others may be using this GPU too.
  std::cout << "alone: " << on_quiet_gpu();
}

}  // namespace
}  // namespace gpuprof::testing
