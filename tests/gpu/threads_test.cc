// Sessions that come and go beside threads that launch.

#include <atomic>

#include "tests/gpu/gpu_testing.h"
#include "tests/gpu/launching_threads.h"

namespace gpuprof::testing {
namespace {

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
  const LaunchingThreads threads(8, LaunchAndWait);
  int wrong = 0;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    if (managed != nullptr) TouchOnCpu(managed, 1 << 14);
    const Trace trace = Profile(work);
    const Verdict verdict =
        Check(trace, Kernels("other").In("own").Count() == 3 &&
                         Migrations(kHostToDevice).Bytes() == (managed != nullptr ? 1 << 16 : 0));
    if (!verdict.passed() && ++wrong <= 3) FAIL_CHECK("cycle " << cycle << ": " << verdict);
  }
  CHECK(wrong == 0);
  CUDA_OK(cudaStreamSynchronize(own_stream));
}

TEST_CASE("50 cycles while 8 threads launch", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CycleBesideLaunches(50, nullptr);
}

TEST_CASE("2,000 cycles while 8 threads launch", "[soak][alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CycleBesideLaunches(2000, nullptr);
}

TEST_CASE("200 cycles with managed memory while 8 threads launch", "[soak][alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CycleBesideLaunches(200, Managed(1 << 16));
}

// With CUPTI's per-thread buffers, flushing beside many launching threads crashes one of those.
// These cases flush as often as they can, in each way that a program can.
constexpr int kCrowd = 16;
constexpr auto kRaceTime = 3500ms;

void WarmUp() {
  Tiny();
  Other();
  CUDA_OK(cudaDeviceSynchronize());
  AttachEarly();
}

// Nothing was lost for good, and the GPU still works.
void CheckStillRecords() {
  CUDA_OK(cudaDeviceSynchronize());
  GPUPROF_CHECK(Profile([] { Other(); }), Kernels("other").Count() == 1);
}

TEST_CASE("16 threads each nest Sessions of their own", "[soak][crowd]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  WarmUp();
  std::atomic<int> cycles{0};
  {
    const LaunchingThreads threads(kCrowd, [&](cudaStream_t stream) {
      const auto launch = [&] {
        for (int i = 0; i < 5; ++i) Tiny(stream);
      };
      const Session outer;
      launch();
      cycles += Profile(launch).status().ok() ? 1 : 0;
    });
    std::this_thread::sleep_for(kRaceTime);
  }
  CHECK(cycles >= kCrowd);
  CheckStillRecords();
}

TEST_CASE("Sessions open and close without pause beside 16 threads", "[soak][crowd]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  WarmUp();
  {
    const LaunchingThreads threads(kCrowd, LaunchAndWait);
    for (const auto end = Clock::now() + kRaceTime; Clock::now() < end;) AttachEarly();
  }
  CheckStillRecords();
}

TEST_CASE("a flight recorder takes snapshots without pause beside 16 threads", "[soak][crowd]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  WarmUp();
  {
    const Session recorder(Options().SetKeepLast(100ms));
    const LaunchingThreads threads(kCrowd, LaunchAndWait);
    for (const auto end = Clock::now() + kRaceTime; Clock::now() < end;)
      REQUIRE_OK(recorder.Snapshot().status());
  }
  CheckStillRecords();
}

}  // namespace
}  // namespace gpuprof::testing
