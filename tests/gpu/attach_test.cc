// Attaching CUPTI, and giving it up. No test here detaches while another thread replays a graph,
// which is not known to be safe for the GPU's other users.

#include <atomic>
#include <future>
#include <thread>

#include "tests/gpu/gpu_testing.h"
#include "tests/gpu/launching_threads.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a first Start beside a persistent kernel works or blames it, and the next one works") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  HeldKernel persistent;
  persistent.Launch(NewStream(), 12s);
  {
    const Session first(Options().SetDeadline(500ms));
    CHECK(persistent.Release());
    if (!first.status().ok()) {
      CHECK_HAS(first.status().cause(), "kernel");
      CHECK_FALSE(first.status().remedy().empty());
    }
  }
  GPUPROF_CHECK(Profile([] { Tiny(); }), Kernels().Count() == 1);
}

TEST_CASE("Detach gives CUPTI up, and a later Start works", "[detach]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  for (int round = 0; round < 3; ++round) {
    const Trace trace = Profile([] {
      Range range("round");
      for (int i = 0; i < 100; ++i) Tiny();
      int* data = Managed(1 << 20);
      TouchOnCpu(data, 1 << 18);
      Fill(data, 1 << 18);
    });
    GPUPROF_REQUIRE(
        trace, Kernels().In("round").Count() == 101 && Migrations(kHostToDevice).Bytes() == 1_MiB);
    REQUIRE_OK(experimental::Detach());
    for (int i = 0; i < 1000; ++i) Tiny();
    CUDA_OK(cudaDeviceSynchronize());
  }
}

TEST_CASE("Detach works with a graph that its own thread replays", "[detach]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  AttachEarly();
  cudaGraphExec_t graph = Capture(stream, [&] {
    for (int i = 0; i < 3; ++i) Tiny(stream);
  });
  const auto replay = [&] {
    Range range("replay");
    for (int i = 0; i < 5; ++i) CUDA_OK(cudaGraphLaunch(graph, stream));
    CUDA_OK(cudaStreamSynchronize(stream));
  };
  for (int round = 0; round < 3; ++round) {
    GPUPROF_REQUIRE(Profile(replay), Kernels().In("replay").Count() == 15);
    REQUIRE_OK(experimental::Detach());
    replay();
  }
}

TEST_CASE("Detach works beside an idle thread that has used CUDA", "[detach]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  std::promise<void> launched;
  std::promise<void> detached;
  Session session;
  std::thread other([&] {
    Other();
    launched.set_value();
    detached.get_future().wait();
    Other();
  });
  launched.get_future().wait();
  GPUPROF_CHECK(session.Stop(), Kernels("other").Count() == 1);
  CHECK(Text(experimental::Detach()) == "OK");
  detached.set_value();
  other.join();
  CUDA_OK(cudaDeviceSynchronize());
}

TEST_CASE("Detach refuses in a Session, and while traced work outlasts its deadline", "[detach]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  HeldKernel held;
  Session session(Options().SetDeadline(200ms));
  held.Launch(NewStream(), 15s);
  CHECK(experimental::Detach().code() == StatusCode::kFailedPrecondition);
  session.Stop();
  CHECK_FALSE(experimental::Detach().ok());
  CHECK(held.Release());
  REQUIRE_OK(experimental::Detach());
  GPUPROF_CHECK(Profile([] { Tiny(); }), Kernels().Count() == 1);
}

void AttachAndDetachBesideLaunches(int cycles) {
  cudaStream_t own_stream = NewStream();
  Tiny(own_stream);
  Other(own_stream);
  std::atomic<int> errors{0};
  const LaunchingThreads threads(4, [&](cudaStream_t stream) {
    LaunchAndWait(stream);
    errors += cudaGetLastError() != cudaSuccess ? 1 : 0;
    // Attaching needs the driver's lock for itself, which launches without a pause would deny it.
    std::this_thread::sleep_for(200us);
  });
  for (int cycle = 0; cycle < cycles; ++cycle) {
    CAPTURE(cycle);
    const Trace trace = Profile([&] {
      Range own("own");
      for (int i = 0; i < 3; ++i) Other(own_stream);
    });
    GPUPROF_CHECK(trace, Kernels("other").In("own").Count() == 3);
    REQUIRE_OK(experimental::Detach());
    REQUIRE(errors == 0);
  }
  CUDA_OK(cudaStreamSynchronize(own_stream));
}

TEST_CASE("10 cycles of attach and Detach while 4 threads launch", "[detach][alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  AttachAndDetachBesideLaunches(10);
}

TEST_CASE("500 cycles of attach and Detach while 4 threads launch", "[detach][soak][alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  AttachAndDetachBesideLaunches(500);
}

}  // namespace
}  // namespace gpuprof::testing
