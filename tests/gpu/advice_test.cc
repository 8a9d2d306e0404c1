// Each kind of finding is planted, and its fix is applied as it is worded.

#include <array>
#include <optional>
#include <thread>
#include <vector>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::size_t kAdviceInts = 1 << 22;
constexpr std::size_t kAdviceBytes = kAdviceInts * sizeof(int);
constexpr std::size_t kMigratingInts = 1 << 20;
constexpr std::size_t kMigratingBytes = kMigratingInts * sizeof(int);
constexpr unsigned kEnoughBlocks = 1024;

using LoopBody = std::function<void(int round)>;

// The fastest of three recordings of a loop, so that other users of the GPU count least.
struct AdviceRun {
  Trace trace;
  double ns = 0;

  AdviceRun(
      int rounds, const LoopBody& step, const std::function<void()>& prepare = [] {}) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      prepare();
      double took = 0;
      const Trace recorded = Profile([&] {
        const Clock::time_point start = Clock::now();
        for (int round = 0; round < rounds; ++round) {
          const Range range("step", round);
          step(round);
        }
        CUDA_OK(cudaDeviceSynchronize());
        took = std::chrono::duration<double, std::nano>(Clock::now() - start).count();
      });
      if (attempt > 0 && took >= ns) continue;
      trace = recorded;
      ns = took;
    }
  }

  [[nodiscard]] std::optional<Finding> Find(const std::string& kind) const {
    for (const Finding& finding : Summary(trace).findings) {
      if (finding.kind == kind) return finding;
    }
    return std::nullopt;
  }
};

// `words` are those of the fix that `fixed` applies.
Finding CheckFindingGoes(const std::string& kind, const std::string& words,
                         const AdviceRun& planted, const AdviceRun& fixed) {
  Finding finding = planted.Find(kind).value_or(Finding{});
  std::cout << kind << ": " << planted.ns / 1e6 << " ms, then " << fixed.ns / 1e6
            << " ms; the estimate of the saving was " << finding.saving_ns / 1e6 << " ms\n";
  CHECK(finding.kind == kind);
  CHECK_HAS(finding.fix, words);
  CHECK(finding.range == "step");
  CHECK_FALSE(fixed.Find(kind).has_value());
  return finding;
}

void CheckAdviceHelps(const std::string& kind, const std::string& words, const AdviceRun& planted,
                      const AdviceRun& fixed) {
  CAPTURE(kind, words, planted.ns, fixed.ns);
  const double estimate_ns = CheckFindingGoes(kind, words, planted, fixed).saving_ns;
  CHECK(fixed.ns < 0.85 * planted.ns);
  CHECK(estimate_ns < planted.ns);
  CHECK(estimate_ns < 3 * (planted.ns - fixed.ns));
  CHECK(estimate_ns > (planted.ns - fixed.ns) / 10);
}

void PrefetchTo(bool gpu, const int* data) {
#if CUDART_VERSION >= 13000
  const cudaMemLocation place{gpu ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost, 0};
  CUDA_OK(cudaMemPrefetchAsync(data, kMigratingBytes, place, 0));
#else
  CUDA_OK(cudaMemPrefetchAsync(data, kMigratingBytes, gpu ? 0 : cudaCpuDeviceId));
#endif
}

void AdviseOnGpu(const int* data, cudaMemoryAdvise advice) {
#if CUDART_VERSION >= 13000
  CUDA_OK(cudaMemAdvise(data, kMigratingBytes, advice, {cudaMemLocationTypeDevice, 0}));
#else
  CUDA_OK(cudaMemAdvise(data, kMigratingBytes, advice, 0));
#endif
}

void ReadEachPage(const volatile int* data) {
  for (std::size_t i = 0; i < kMigratingInts; i += 1024) static_cast<void>(data[i] + 0);
}

void CheckAdviceOnLaunches(int* data, cudaStream_t stream) {
  const auto launch_many = [&] {
    for (int i = 0; i < 500; ++i) Tiny(stream);
  };
  cudaGraphExec_t graph = Capture(stream, launch_many);
  CheckAdviceHelps("launch_bound", "CUDA graph", {10, [&](int) { launch_many(); }},
                   {10, [&](int) { cudaGraphLaunch(graph, stream); }});

  const auto launch = [&](int) { Spin(5000, stream); };
  const auto launch_and_wait = [&](int round) {
    launch(round);
    cudaStreamSynchronize(stream);
  };
  CheckAdviceHelps("sync_in_loop", "wait once after it", {1000, launch_and_wait}, {1000, launch});

  CheckAdviceHelps("small_grid", "blocks or more",
                   {10, [&](int) { Increment(data, kAdviceInts, 4); }},
                   {10, [&](int) { Increment(data, kAdviceInts, kEnoughBlocks); }});
}

void CheckAdviceOnAllocations(int* data, cudaStream_t stream) {
  const auto allocate_each_time = [&](int) {
    int* scratch = Allocate<int>(kAdviceBytes);
    Increment(scratch, kAdviceInts, kEnoughBlocks);
    cudaFree(scratch);
  };
  CheckAdviceHelps("allocation_in_loop", "Allocate once", {50, allocate_each_time},
                   {50, [&](int) { Increment(data, kAdviceInts, kEnoughBlocks); }});

  const auto use_pool = [&](int) {
    void* scratch = nullptr;
    CUDA_OK(cudaMallocAsync(&scratch, 4 * kAdviceBytes, stream));
    Increment(static_cast<int*>(scratch), kAdviceInts, kEnoughBlocks, stream);
    cudaFreeAsync(scratch, stream);
    cudaStreamSynchronize(stream);
  };
  const AdviceRun trimmed(50, use_pool);
  cudaMemPool_t pool = nullptr;
  std::uint64_t keep = 16 * kAdviceBytes;
  CUDA_OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CUDA_OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  CheckAdviceHelps("allocation_in_loop", "cudaMemPoolAttrReleaseThreshold", trimmed,
                   {50, use_pool});
}

void CheckAdviceOnCopies(int* data, cudaStream_t stream) {
  std::vector<int> pageable(kAdviceInts);
  void* pinned = PinnedBytes(kAdviceBytes);
  const auto upload = [&](const void* from, bool async) {
    return [=](int) {
      if (async) cudaMemcpyAsync(data, from, kAdviceBytes, cudaMemcpyHostToDevice, nullptr);
      if (!async) cudaMemcpy(data, from, kAdviceBytes, cudaMemcpyHostToDevice);
      Increment(data, kAdviceInts, kEnoughBlocks);
    };
  };
  CheckAdviceHelps("pageable_copy", "cudaMallocHost", {20, upload(pageable.data(), false)},
                   {20, upload(pinned, false)});
  const AdviceRun unpinned(20, upload(pageable.data(), true));
  CUDA_OK(cudaHostRegister(pageable.data(), kAdviceBytes, cudaHostRegisterDefault));
  CheckAdviceHelps("pageable_async_copy", "cudaHostRegister", unpinned,
                   {20, upload(pageable.data(), true)});
  CUDA_OK(cudaHostUnregister(pageable.data()));

  struct Lane {
    cudaStream_t stream;
    void* host = PinnedBytes(kAdviceBytes);
    void* device = DeviceBytes(kAdviceBytes);
  };
  const std::array<Lane, 3> lanes = {Lane{stream}, Lane{NewStream()}, Lane{NewStream()}};
  const auto pipeline = [&](std::size_t streams) {
    return [&lanes, streams](int round) {
      const Lane& lane = lanes[static_cast<std::size_t>(round) % streams];
      cudaMemcpyAsync(lane.device, lane.host, kAdviceBytes, cudaMemcpyHostToDevice, lane.stream);
      Spin(300000, lane.stream);
      cudaMemcpyAsync(lane.host, lane.device, kAdviceBytes, cudaMemcpyDeviceToHost, lane.stream);
    };
  };
  CheckAdviceHelps("serial_copies", "several streams", {30, pipeline(1)}, {30, pipeline(3)});
}

void CheckAdviceOnMigrations() {
  int* managed = Managed(kMigratingBytes);
  const auto on_host = [&] { TouchOnCpu(managed, kMigratingInts); };
  const auto compute = [&](int) { Increment(managed, kMigratingInts, kEnoughBlocks); };
  const auto prefetch_and_compute = [&](int round) {
    PrefetchTo(true, managed);
    compute(round);
  };
  CheckAdviceHelps("um_on_demand", "cudaMemPrefetchAsync before", {1, compute, on_host},
                   {1, prefetch_and_compute, on_host});

  const auto compute_and_read = [&](bool prefetch) {
    return [&, prefetch](int round) {
      if (prefetch) PrefetchTo(true, managed);
      compute(round);
      if (prefetch) PrefetchTo(false, managed);
      cudaDeviceSynchronize();
      ReadEachPage(managed);
    };
  };
  const AdviceRun prefetched(5, compute_and_read(true), on_host);
  CheckAdviceHelps("um_ping_pong", "prefetch each way", {5, compute_and_read(false), on_host},
                   prefetched);
  AdviseOnGpu(managed, cudaMemAdviseSetReadMostly);
  CheckAdviceHelps("um_ping_pong", "Take away the read-mostly advice",
                   {5, compute_and_read(false), on_host}, prefetched);
  CUDA_OK(cudaFree(managed));
}

// The driver remembers a page that thrashed, so each recording gets a new one.
void CheckAdviceOnThrashing(int* data) {
  int* flag = nullptr;
  const auto renew = [&] {
    cudaFree(flag);
    flag = Managed(sizeof(int));
  };
  const auto through_managed = [&](int) {
    *flag = 1;
    Increment(flag, 1, 1);
    cudaDeviceSynchronize();
  };
  void* pinned = PinnedBytes(sizeof(int));
  const auto through_copies = [&](int) {
    cudaMemcpyAsync(data, pinned, sizeof(int), cudaMemcpyHostToDevice);
    Increment(data, 1, 1);
    cudaMemcpyAsync(pinned, data, sizeof(int), cudaMemcpyDeviceToHost);
    cudaDeviceSynchronize();
  };
  const AdviceRun thrashing(100, through_managed, renew);
  const AdviceRun copied(100, through_copies);
  CheckAdviceHelps("um_thrashing", "Keep it in device memory", thrashing, copied);
  CheckAdviceHelps("um_ping_pong", "Keep it in device memory", thrashing, copied);
}

TEST_CASE("each finding's fix makes it go, and saves about the time that it said", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  AttachEarly();
  int* data = static_cast<int*>(DeviceBytes(kAdviceBytes));
  cudaStream_t stream = NewStream();
  CheckAdviceOnLaunches(data, stream);
  CheckAdviceOnAllocations(data, stream);
  CheckAdviceOnCopies(data, stream);
  CheckAdviceOnMigrations();
  CheckAdviceOnThrashing(data);
}

TEST_CASE("freeing a leak lowers the peak, and correcting a failed call gets its work done") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const auto use_scratch = [](bool free_it) {
    return [free_it](int) {
      int* scratch = Allocate<int>(1 << 20);
      Increment(scratch, 256, 1);
      if (free_it) cudaFree(scratch);
    };
  };
  const AdviceRun leaking(8, use_scratch(false));
  const AdviceRun freeing(8, use_scratch(true));
  CHECK_FALSE(CheckFindingGoes("leak", "Free that memory", leaking, freeing).location.empty());
  GPUPROF_CHECK(leaking.trace, Allocations().PeakMemory() == 8_MiB);
  GPUPROF_CHECK(freeing.trace, Allocations().PeakMemory() == 1_MiB);

  int* data = Allocate<int>(1024);
  const auto launch = [&](unsigned blocks) {
    return [=](int) {
      Increment(data, 256, blocks);
      cudaGetLastError();
    };
  };
  const AdviceRun failing(8, launch(0));
  const AdviceRun corrected(8, launch(1));
  CheckFindingGoes("failed_calls", "correct what it is given", failing, corrected);
  GPUPROF_CHECK(corrected.trace, Kernels().Count() == 8);
}

TEST_CASE("idle gaps tell host functions and stream callbacks from a host that queued nothing") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  const auto cause_of_longest_gap = [&](const std::function<void()>& between) {
    const Trace trace = Profile([&] {
      Tiny(stream);
      between();
      Tiny(stream);
    });
    const Table gaps = MustTabulate(trace, "gpu_gaps");
    return ColumnOf(gaps, "Queue").at(0) + ": " + ColumnOf(gaps, "Cause").at(0);
  };
  const auto pause = [](auto...) { std::this_thread::sleep_for(200ms); };
  CHECK(cause_of_longest_gap([&] { cudaLaunchHostFunc(stream, pause, nullptr); }) ==
        "queued and waiting: host function (cudaLaunchHostFunc)");
  CHECK(cause_of_longest_gap([&] { cudaStreamAddCallback(stream, pause, nullptr, 0); }) ==
        "queued and waiting: host function (cudaStreamAddCallback)");
  CHECK(cause_of_longest_gap(pause) == "nothing was queued: host code");
}

}  // namespace
}  // namespace gpuprof::testing
