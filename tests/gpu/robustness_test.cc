#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("10 million kernels go to a file with flat memory and exact counts", "[soak]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Scratch scratch;
  cudaStream_t stream = NewStream();
  Session session(Options().SetOutput("big.gpuprof"));
  std::int64_t early_kib = 0;
  for (int i = 0; i < 10000000; ++i) {
    Tiny(stream);
    if (i == 1000000) early_kib = ProcessStatus("VmRSS");
  }
  const std::int64_t late_kib = ProcessStatus("VmRSS");
  REQUIRE_OK(session.Stop().status());
  std::cout << "resident KiB at 1 million: " << early_kib << ", at 10 million: " << late_kib
            << '\n';
  CHECK(late_kib - early_kib < 16 << 10);
  GPUPROF_CHECK(MustLoad("big.gpuprof"), Kernels("tiny").Count() == 10000000 &&
                                             ApiCalls("cudaLaunchKernel").Count() == 10000000);
}

TEST_CASE("Stop leaves a long kernel running, and reports it as pending") {
  GPUPROF_SKIP_WITHOUT_GPU();
  HeldKernel held;
  cudaStream_t stream = NewStream();
  Session outer(Options().SetDeadline(200ms));
  Tiny(stream);
  held.Launch(stream, 8s);
  const Trace snapshot = outer.Snapshot();
  const Trace inner = Profile([] { Tiny(NewStream()); }, Options().SetDeadline(200ms));
  const Trace trace = outer.Stop();
  CHECK(held.Release());

  CHECK(StateOf(snapshot, Source::kKernels) == "partial");
  CHECK(Outcome(inner, Kernels().Count() == 0) != "passed");
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "pending");
  GPUPROF_CHECK(trace, Kernels("tiny").Count() == 2 && Kernels("meet").Count() == 1);
  CHECK(Outcome(trace, Kernels().TotalTime() < 1s) == "inconclusive");
  GPUPROF_CHECK(Profile([] { Tiny(); }), Kernels().Count() == 1);
}

TEST_CASE("Start and Stop in mid-capture leave the capture valid") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  Tiny(stream);
  CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  Tiny(stream);
  const Trace during = Profile([&] {
    Tiny(stream);
    Tiny(stream);
  });
  cudaGraph_t graph = nullptr;
  CUDA_OK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t exec = Instantiate(graph);
  GPUPROF_CHECK(during, Kernels().Count() == 0);
  GPUPROF_CHECK(Profile([&] { CUDA_OK(cudaGraphLaunch(exec, stream)); }), Kernels().Count() == 3);
}

TEST_CASE("a fork in mid-range leaves the real recording whole") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Scratch scratch;
  Session session(Options().SetOutput("t.gpuprof"));
  {
    Range range("forking");
    Tiny();
    const Finished child = InChild(
        [&] {
          Range inner("child");
          std::exit(session.Stop().status().code() == StatusCode::kDisabled ? 7 : 1);
        },
        10);
    CHECK(child.code == 7);
    Tiny();
  }
  REQUIRE_OK(session.Stop().status());
  GPUPROF_CHECK(MustLoad("t.gpuprof"),
                Kernels().In("forking").Count() == 2 && Ranges().Count() == 1);
}

TEST_CASE("exit without Stop closes the real recording") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  const Finished child = InChild([] {
    Start(Options().SetOutput("t.gpuprof"));
    for (int i = 0; i < 100; ++i) Spin(100000);
    std::thread([] { std::exit(5); }).join();
  });
  CHECK(child.code == 5);
  GPUPROF_CHECK(MustLoad("t.gpuprof"),
                Kernels("spin").Count() == 100 && Kernels().TotalTime() >= 9ms);
}

TEST_CASE("kill -9 keeps all but the last moments of a GPU that is never idle") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  const Finished child = InChild([] {
    Start(Options().SetOutput("t.gpuprof"));
    cudaStream_t streams[] = {NewStream(), NewStream()};
    // Three seconds, with a kernel always in flight.
    for (int i = 0; i < 600; ++i) {
      cudaStreamSynchronize(streams[i % 2]);
      Spin(10000000, streams[i % 2]);
    }
    std::raise(SIGKILL);
  });
  CHECK(child.code == -SIGKILL);
  const Trace trace = MustLoad("t.gpuprof");
  CHECK(StateOf(trace, Source::kKernels) == "partial");
  GPUPROF_CHECK(trace, Kernels("spin").Count() >= 400);
}

TEST_CASE("cudaDeviceReset in mid-range loses nothing") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Trace trace = Profile([] {
    Range range("reset");
    Tiny();
    CUDA_OK(cudaDeviceReset());
    int* data = Managed(1 << 20);
    TouchOnCpu(data, 1 << 18);
    Fill(data, 1 << 18);
  });
  GPUPROF_CHECK(trace, Kernels().In("reset").Count() == 2);
  GPUPROF_CHECK(trace, Migrations(kHostToDevice).Bytes() == 1_MiB);
}

}  // namespace
}  // namespace gpuprof::testing
