// A flight recorder that is read from outside, and that saves itself.

#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <string>
#include <vector>

#include "tests/gpu/gpu_testing.h"
#include "tests/gpu/launching_threads.h"

namespace gpuprof::testing {
namespace {

// The one trace that a rule has saved.
Trace OnlySave() {
  const std::vector<std::filesystem::path> saves(
      std::filesystem::directory_iterator("gpuprof-saves"), {});
  REQUIRE(saves.size() == 1);
  return MustLoad(saves[0]);
}

TEST_CASE("snapshots from outside hold the kernels, and cost the recording none") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Scratch scratch;
  const std::string pid = std::to_string(getpid());
  Session recorder(Options().SetKeepLast(1h).SetLive(true));
  {
    const Range request("request");
    for (int i = 0; i < 50; ++i) Other();
    CUDA_OK(cudaDeviceSynchronize());
  }
  std::atomic<int> rounds{0};
  {
    const LaunchingThreads threads(2, [&](cudaStream_t stream) {
      LaunchAndWait(stream);
      ++rounds;
    });
    REQUIRE(Gpuprof({"snapshot", pid, "-o", "busy.gpuprof"}).code == 0);
    CHECK_HAS(Gpuprof({"top", pid, "--last", "1h"}).out, " tiny\n");
  }
  CheckNotDenied(MustLoad("busy.gpuprof"), Kernels("other").In("request").Count() == 50);
  GPUPROF_CHECK(MustLoad("busy.gpuprof"), Kernels("other").Count() >= 50);
  CUDA_OK(cudaDeviceSynchronize());
  REQUIRE(Gpuprof({"snapshot", pid, "-o", "idle.gpuprof"}).code == 0);
  for (const Trace& trace : {MustLoad("idle.gpuprof"), recorder.Stop()}) {
    CheckComplete(trace);
    GPUPROF_CHECK(trace, Kernels("other").In("request").Count() == 50);
    GPUPROF_CHECK(trace, Kernels("tiny").Count() == 16 * rounds);
  }
}

TEST_CASE("a slow range saves the recorder, with the kernel that made it slow") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Scratch scratch;
  Session recorder(Options().SetKeepLast(20s).SetSaveOn("range:request:200ms"));
  {
    const Range request("request");
    Spin(300000000);
    CUDA_OK(cudaDeviceSynchronize());
  }
  recorder.Stop();
  const Trace saved = OnlySave();
  GPUPROF_CHECK(saved, Kernels("spin").In("request").TotalTime() >= 300ms);
  CHECK_HAS(Summary(saved), "This trace was saved because the range \"request\" took");
}

TEST_CASE("a failed call saves the recorder, and a stream that is not ready does not") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Scratch scratch;
  Session recorder(Options().SetKeepLast(20s).SetSaveOn("failed-call"));
  cudaStream_t stream = NewStream();
  HeldKernel held;
  held.Launch(stream, 5s);
  CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
  CHECK(held.Release());
  CHECK(cudaSetDevice(1 << 20) == cudaErrorInvalidDevice);
  CHECK_LACKS(Summary(recorder.Stop()), "skipped");
  const Trace saved = OnlySave();
  GPUPROF_CHECK(saved, ApiCalls("cudaSetDevice").Failed().Count() == 1);
  CHECK_HAS(Summary(saved), "saved because cudaSetDevice failed with CUDA error 101.");
}

}  // namespace
}  // namespace gpuprof::testing
