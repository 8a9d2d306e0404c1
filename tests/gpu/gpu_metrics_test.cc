// The counters serve one tool at a time, and count every process, so these cases run alone.

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <string>
#include <thread>
#include <tuple>

#include "tests/gpu/gpu_testing.h"
#include "tests/gpu/known_loads.h"

namespace gpuprof::testing {
namespace {

constexpr std::int64_t kStreamedBytes = 256 << 20;

struct Loads {
  // Loading a kernel waits for those that run, so each runs once now.
  Loads() {
    Stream();
    MultiplyAdd(to);
    MultiplyTiles(to);
    ChasePointers(from);
    Spin(1000);
    CUDA_OK(cudaDeviceSynchronize());
  }
  void Stream() const { StreamThrough(from, to, kStreamedBytes); }

  void* from = DeviceBytes(kStreamedBytes);
  void* to = DeviceBytes(kStreamedBytes);
};

// In a range, and with an empty sample after it.
void RunApart(const char* name, const std::function<void()>& launch) {
  {
    const Range range(name);
    launch();
    CUDA_OK(cudaDeviceSynchronize());
  }
  std::this_thread::sleep_for(2ms);
}

// A child that runs `body` until it is destroyed, or for ten seconds. It must be made before this
// process initializes CUDA.
class OtherProcess {
 public:
  OtherProcess(const std::function<void()>& begin, const std::function<void()>& body) {
    int ends[2] = {-1, -1};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    char byte = 0;
    child_ = fork();
    if (child_ == 0) {
      close(ends[0]);
      begin();
      body();
      const bool told = write(ends[1], &byte, 1) == 1;
      const Clock::time_point limit = Clock::now() + 10s;
      while (told && Clock::now() < limit && recv(ends[1], &byte, 1, MSG_DONTWAIT) != 0) body();
      Stop();
      _exit(0);
    }
    close(ends[1]);
    end_ = ends[0];
    REQUIRE(read(end_, &byte, 1) == 1);
  }
  OtherProcess(const OtherProcess&) = delete;
  OtherProcess& operator=(const OtherProcess&) = delete;
  ~OtherProcess() {
    close(end_);
    waitpid(child_, nullptr, 0);
  }

 private:
  pid_t child_ = -1;
  int end_ = -1;
};

TEST_CASE("GPU metrics give known work its values and its verdict", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Loads loads;
  const Trace trace = Profile(
      [&] {
        RunApart("stream", [&] { loads.Stream(); });
        RunApart("arithmetic", [&] { MultiplyAdd(loads.to); });
        RunApart("tiles", [&] { MultiplyTiles(loads.to); });
        RunApart("chase", [&] { ChasePointers(loads.from); });
        RunApart("narrow", [] { Spin(200'000); });
        RunApart("pair", [] {
          Tiny();
          Other();
        });
      },
      Options().SetGpuMetrics().SetOutput("known_loads.gpuprof").SetOverwrite(true));
  CHECK(StateOf(trace, Source::kGpuMetrics) == "complete");
  const Table kernels = MustTabulate(trace, "kern_metrics:base");
  std::cout << kernels;

  for (const Records& copy : {Kernels("stream_through"), Ranges("stream")}) {
    GPUPROF_CHECK(trace, copy.DramRead() >= kStreamedBytes * 99 / 100 &&
                             copy.DramRead() <= kStreamedBytes * 101 / 100);
    GPUPROF_CHECK(trace, copy.DramWritten() >= kStreamedBytes - (50 << 20));
    GPUPROF_CHECK(trace, copy.DramUtilization() >= 0.8 && copy.TensorUtilization() <= 0.01);
  }
  const auto instructions = Kernels("multiply_add").Instructions();
  GPUPROF_CHECK(trace, instructions >= kLoadWarps * kMultiplyAdds &&
                           instructions <= kLoadWarps * kMultiplyAdds * 103 / 100);
  GPUPROF_CHECK(trace, Kernels("multiply_tiles").TensorUtilization() >= 0.5);
  // A block of one warp leaves at least half of an SM's warps unused.
  GPUPROF_CHECK(trace, Kernels("chase_pointers").AchievedOccupancy() <= 0.5 &&
                           Kernels("multiply_add").AchievedOccupancy() >= 0.8);
  CHECK(At(kernels, "stream_through", "Verdict") == "bound by memory");
  CHECK(At(kernels, "multiply_add", "Verdict") == "bound by compute");
  CHECK(At(kernels, "multiply_tiles", "Verdict") == "bound by compute");
  CHECK(At(kernels, "chase_pointers", "Verdict") == "bound by latency");
  CHECK(At(kernels, "spin", "Verdict") == "too small to fill the GPU");
}

TEST_CASE("the interval that is suggested for kernels that share samples resolves them",
          "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Loads loads;
  const auto kernels_at = [&](std::chrono::nanoseconds interval) {
    const auto take_turns = [&] {
      for (int i = 0; i < 10; ++i) {
        loads.Stream();
        MultiplyAdd(loads.to);
      }
    };
    return MustTabulate(Profile(take_turns, Options().SetGpuMetrics(interval)),
                        "kern_metrics:base");
  };
  const Table coarse = kernels_at(1ms);
  REQUIRE(At(coarse, "multiply_add", "Verdict") == "unknown");
  const Table fine = kernels_at(
      std::chrono::nanoseconds(std::stoll(At(coarse, "multiply_add", "Resolved At (ns)"))));
  std::cout << fine;
  CHECK(At(fine, "multiply_add", "Verdict") == "bound by compute");
  CHECK(At(fine, "stream_through", "Verdict") == "bound by memory");
}

TEST_CASE("two kernels that wait for each other finish under GPU metrics", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  AttachEarly();
  auto* flags = static_cast<volatile int*>(PinnedBytes(2 * sizeof(int)));
  cudaStream_t first = NewStream();
  cudaStream_t second = NewStream();
  Meet(flags, flags + 1, 0, first);
  CUDA_OK(cudaDeviceSynchronize());
  flags[0] = flags[1] = 0;

  // Sampling begins, and is drained, while the first waits.
  constexpr std::int64_t kLimitNs = 3'000'000'000;
  Meet(flags, flags + 1, kLimitNs, first);
  Session session(Options().SetGpuMetrics());
  std::this_thread::sleep_for(150ms);
  Meet(flags + 1, flags, kLimitNs, second);
  const Trace trace = session.Stop();
  CUDA_OK(cudaDeviceSynchronize());
  CHECK(static_cast<int>(flags[0]) == 2);
  CHECK(static_cast<int>(flags[1]) == 2);
  CHECK(StateOf(trace, Source::kGpuMetrics) == "complete");
}

TEST_CASE("another process's kernels are noticed, and spoil no number", "[alone]") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const OtherProcess other([] {},
                           [] {
                             Spin(1'000'000);
                             cudaDeviceSynchronize();
                           });
  const Loads loads;
  const auto stream_often = [&] {
    for (int i = 0; i < 40; ++i) loads.Stream();
  };
  const Trace trace = Profile(stream_often, Options().SetGpuMetrics());
  const Table kernels = MustTabulate(trace, "kern_metrics:base");
  std::cout << kernels;
  CHECK_HAS(kernels, "another process's");
  CHECK_FALSE(Measure(trace, Kernels().DramUtilization()).value);
  // A turn that the other process took would pass for a slow copy.
  const std::string share = At(kernels, "stream_through", "Of Peak (%)");
  CHECK((share.empty() || std::stod(share) >= 80));
}

TEST_CASE("while another process has the counters, tracing goes on", "[alone]") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const auto take_counters = [] {
    Tiny();
    std::ignore = Start(Options().SetGpuMetrics());
  };
  const OtherProcess other(take_counters, [] { std::this_thread::sleep_for(10ms); });
  const Trace trace = Profile([] { Tiny(); }, Options().SetGpuMetrics());
  GPUPROF_CHECK(trace, Kernels().Count() == 1);
  CHECK(StateOf(trace, Source::kGpuMetrics) == "unavailable");
  CHECK_HAS(CoverageOf(trace).Of(Source::kGpuMetrics), "Another tool has the GPU's counters");
}

TEST_CASE("GPU metrics leave a capture whole, and work again after Detach", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Loads loads;
  cudaStream_t stream = NewStream();
  Tiny(stream);
  for (int round = 0; round < 2; ++round) {
    CAPTURE(round);
    AttachEarly();
    Capture(stream, [&] {
      Tiny(stream);
      CHECK(StateOf(Profile([] {}, Options().SetGpuMetrics()), Source::kGpuMetrics) == "complete");
    });
    const Trace trace = Profile([&] { loads.Stream(); }, Options().SetGpuMetrics().SetDetach(true));
    REQUIRE_OK(trace.status());
    GPUPROF_CHECK(trace, Kernels().DramRead() >= kStreamedBytes * 99 / 100);
  }
}

}  // namespace
}  // namespace gpuprof::testing
