// Sampled windows. No test here detaches while another thread replays a graph, which is not known
// to be safe for the GPU's other users.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "tests/gpu/gpu_testing.h"
#include "tests/gpu/launching_threads.h"

namespace gpuprof::testing {
namespace {

Options StepsInEvery(std::int64_t steps, std::int64_t period) {
  return Options().SetCapture("range:step").SetCount(steps).SetEvery(period).SetMaxStall(10s);
}

std::int64_t WindowsLeft(const Trace& trace, const std::string& state) {
  const std::vector<std::string> states = ColumnOf(MustTabulate(trace, "window_sum"), "Afterwards");
  return std::count(states.begin(), states.end(), state);
}

TEST_CASE("sampled steps hold exactly their work, and show its drift", "[detach]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  Session session(StepsInEvery(3, 100).SetOutput("steps.gpuprof").SetOverwrite(true));
  for (int step = 0; step < 400; ++step) {
    const Range range("step");
    Tiny();
    Spin(100'000 * (1 + step / 100), stream);
    CUDA_OK(cudaStreamSynchronize(stream));
  }
  const Trace trace = session.Stop();
  REQUIRE_OK(trace.status());
  GPUPROF_CHECK(trace, Kernels().Count() == 24 && Kernels().Each("step").Count() == 2);
  GPUPROF_CHECK(trace, Syncs().In("step").Count() == 12);
  GPUPROF_CHECK(trace, Kernels().OnStream(0).Count() == 12);
  CHECK(WindowsLeft(trace, "detached") == 4);
  const std::vector<std::string> least =
      ColumnOf(MustTabulate(trace, "kern_window_sum", Filter().Kernel("spin")), "Min (ns)");
  REQUIRE(least.size() == 4);
  for (std::size_t window = 0; window < 4; ++window)
    CHECK(std::stoull(least[window]) >= 100'000 * (window + 1));
}

TEST_CASE("timed windows are complete beside threads that launch", "[detach][alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  Tiny();
  std::atomic<int> errors{0};
  const LaunchingThreads threads(3, [&](cudaStream_t stream) {
    LaunchAndWait(stream);
    errors += cudaGetLastError() != cudaSuccess ? 1 : 0;
    std::this_thread::sleep_for(200us);
  });
  Session session(
      Options().SetEvery(150ms).SetDuration(10ms).SetOutput("timed.gpuprof").SetOverwrite(true));
  std::this_thread::sleep_for(3s);
  const Trace trace = session.Stop();
  REQUIRE(errors == 0);
  REQUIRE_OK(trace.status());
  CHECK(WindowsLeft(trace, "detached") >= 10);
  CHECK(WindowsLeft(trace, "attached") == 0);
  GPUPROF_CHECK(trace, Kernels("tiny").Count() > 1000 && Copies().Count() == 0);
  CHECK(StateOf(trace, Source::kKernels) == "complete");
  CHECK(StateOf(trace, Source::kApiCalls) == "complete");
}

TEST_CASE("a capture that begins between sampled windows survives them", "[detach]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  Tiny(stream);
  Session session(StepsInEvery(1, 2));
  { const Range range("step"); }
  cudaGraphExec_t graph = Capture(stream, [&] {
    Tiny(stream);
    for (int step = 0; step < 4; ++step) const Range range("step");
    Tiny(stream);
  });
  CHECK(WindowsLeft(session.Stop(), "detached") == 3);
  CUDA_OK(cudaGraphLaunch(graph, stream));
  CUDA_OK(cudaStreamSynchronize(stream));
}

TEST_CASE("timed windows stay attached beside graphs, whose queue is no idle time", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  AttachEarly();
  cudaGraphExec_t graph = Capture(stream, [&] { Spin(2'000'000, stream); });
  Session session(
      Options().SetEvery(70ms).SetDuration(20ms).SetOutput("graphs.gpuprof").SetOverwrite(true));
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 25; ++i) CUDA_OK(cudaGraphLaunch(graph, stream));
    CUDA_OK(cudaStreamSynchronize(stream));
  }
  const Trace trace = session.Stop();
  CHECK_HAS(trace.status().cause(), "the program uses CUDA graphs");
  CHECK(WindowsLeft(trace, "detached") == 0);
  CHECK(std::stod(At(MustTabulate(trace, "overview"), "whole run", "GPU Busy (%)")) > 90);
}

TEST_CASE("sampling is given up once attaching has waited for a long kernel", "[detach][alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  Spin(1000);
  Session session(StepsInEvery(1, 2).SetMaxStall(400ms));
  for (int step = 0; step < 10; ++step) {
    const Range range("step");
    Tiny();
    if (step == 1) Spin(800'000'000);
  }
  CUDA_OK(cudaDeviceSynchronize());
  const Trace trace = session.Stop();
  CHECK_HAS(trace.status(), "Sampling was given up. Attaching took");
  GPUPROF_CHECK(trace, Kernels().Count() == 2);
}

}  // namespace
}  // namespace gpuprof::testing
