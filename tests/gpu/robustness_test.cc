#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

using Clock = std::chrono::steady_clock;

// Each cycle launches three kernels of its own while eight threads launch theirs.
void CycleBesideLaunches(int cycles, int* managed) {
  // Threads that launch without pause starve whatever needs the driver's lock for itself, with or
  // without a profiler: the default stream, loading a kernel, and attaching CUPTI. So those come
  // first.
  cudaStream_t own_stream = NewStream();
  const auto work = [&] {
    Range own("own");
    for (int i = 0; i < 3; ++i) Other(own_stream);
    if (managed != nullptr) Fill(managed, 1 << 14, own_stream);
  };
  Tiny();
  Profile(work);
  std::atomic<bool> done{false};
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&done, stream = NewStream()] {
      for (const auto limit = Clock::now() + 200s; !done && Clock::now() < limit;
           cudaStreamSynchronize(stream)) {
        for (int i = 0; i < 16; ++i) Tiny(stream);
      }
    });
  }
  int wrong = 0;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    if (managed != nullptr) TouchOnCpu(managed, 1 << 14);
    const Trace trace = Profile(work);
    const Verdict verdict =
        Check(trace, Kernels("other").In("own").Count() == 3 &&
                         Migrations(kHostToDevice).Bytes() == (managed != nullptr ? 1 << 16 : 0));
    if (!verdict.passed() && ++wrong <= 3) FAIL_CHECK("cycle " << cycle << ": " << verdict);
  }
  done = true;
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
  CUDA_OK(cudaDeviceSynchronize());
}

TEST_CASE("2,000 cycles while 8 threads launch", "[slow]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CycleBesideLaunches(2000, nullptr);
}

TEST_CASE("200 cycles with managed memory while 8 threads launch", "[slow]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CycleBesideLaunches(200, Managed(1 << 16));
}

TEST_CASE("10 million kernels go to a file with flat memory and exact counts", "[slow]") {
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
  void* mapped = nullptr;
  CUDA_OK(cudaHostAlloc(&mapped, 8, cudaHostAllocMapped));
  volatile int* flags = static_cast<int*>(mapped);
  flags[0] = flags[1] = 0;
  cudaStream_t stream = NewStream();
  Session outer(Options().SetDeadline(200ms));
  Tiny(stream);
  Meet(flags, flags + 1, 8000000000, stream);
  const Trace snapshot = outer.Snapshot();
  const Trace inner = Profile([] { Tiny(NewStream()); }, Options().SetDeadline(200ms));
  const Trace trace = outer.Stop();
  flags[1] = 1;
  CUDA_OK(cudaStreamSynchronize(stream));
  CHECK(flags[0] == 2);  // so it was this thread that let it end, after Stop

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
  cudaGraphExec_t exec = nullptr;
  CUDA_OK(cudaStreamEndCapture(stream, &graph));
  CUDA_OK(cudaGraphInstantiate(&exec, graph, 0));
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

}  // namespace
}  // namespace gpuprof::testing
