// Unified Memory under stress: events that come late, get lost, or are rare.

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

struct Events : RecordVisitor {
  explicit Events(const Trace& trace) { REQUIRE_OK(Visit(trace, *this)); }
  void OnUnifiedMemory(const UnifiedMemoryRecord& event) override {
    const std::string type(event.type);
    counts[type] += 1;
    bytes[type] += event.bytes.value_or(0);
  }
  std::map<std::string, int> counts;
  std::map<std::string, std::uint64_t> bytes;
};

// In a scattered order, which defeats the driver's prefetching and so makes many faults.
void TouchPagesOnThreads(volatile char* data, std::size_t bytes, std::size_t count) {
  const std::size_t pages = bytes / 4096;
  std::vector<std::thread> threads;
  for (std::size_t first = 0; first < count; ++first) {
    threads.emplace_back([=] {
      for (std::size_t i = first; i < pages; i += count) data[i * 4099 % pages * 4096] = 1;
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_CASE("migrations that CUPTI loses under heavy faulting are noticed", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  constexpr std::size_t kBytes = 128 << 20;
  constexpr std::size_t kTrips = 6;
  const Trace trace = Profile([] {
    auto* data = reinterpret_cast<char*>(Managed(kBytes));
    std::memset(data, 1, kBytes);
    for (std::size_t trip = 0; trip < kTrips; ++trip) {
      TouchPages(data, kBytes);
      CUDA_OK(cudaDeviceSynchronize());
      TouchPagesOnThreads(data, kBytes, 8);
    }
  });
  Events events(trace);
  std::cout << "of " << kTrips * kBytes << " bytes, " << events.bytes["device_to_host"]
            << " were seen to return\n";
  if (events.counts["remote_map"] != 0)
    SKIP_TEST("the driver mapped pages in place of moving them");
  GPUPROF_CHECK(trace, Migrations(kDeviceToHost).Bytes() >= kBytes);
  CheckNotDenied(trace, Migrations(kDeviceToHost).Bytes() == kTrips * kBytes);
  CheckNotDenied(trace, Migrations(kHostToDevice).Bytes() == kTrips * kBytes);
}

TEST_CASE("a flag that both sides write thrashes and is throttled", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Trace trace = Profile([] {
    int* flag = Managed(sizeof(int));
    for (int i = 0; i < 200; ++i) {
      TouchOnCpu(flag, 1);
      Fill(flag, 1);
      cudaDeviceSynchronize();
    }
  });
  CUDA_OK(cudaGetLastError());
  Events events(trace);
  CHECK(events.counts["thrashing"] > 0);
  CHECK(events.counts["throttling"] > 0);
  CHECK(StateOf(trace, Source::kUmThrashing) == "complete");
}

#if CUDART_VERSION >= 13000

constexpr cudaMemLocation kGpu = {cudaMemLocationTypeDevice, 0};
constexpr cudaMemLocation kCpu = {cudaMemLocationTypeHost, 0};
constexpr std::size_t kInts = 1 << 22;  // 16 MiB

TEST_CASE("memory that is advised to stay on the host is mapped, and does not move") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Trace trace = Profile([] {
    int* data = Managed(4 * kInts);
    TouchOnCpu(data, kInts);
    CUDA_OK(cudaMemAdvise(data, 4 * kInts, cudaMemAdviseSetPreferredLocation, kCpu));
    CUDA_OK(cudaMemAdvise(data, 4 * kInts, cudaMemAdviseSetAccessedBy, kGpu));
    TouchPages(reinterpret_cast<char*>(data), 4 * kInts);
    CUDA_OK(cudaDeviceSynchronize());
  });
  CHECK(Events(trace).bytes["remote_map"] == 4 * kInts);
  GPUPROF_CHECK(trace, Migrations().Bytes() == 0 && GpuPageFaults().Count() == 0);
}

TEST_CASE("a launch on another stream does not hide a prefetch that has yet to run") {
  GPUPROF_SKIP_WITHOUT_GPU();
  int* data = Managed(4 * kInts);
  TouchOnCpu(data, kInts);
  cudaStream_t slow = NewStream();
  cudaStream_t other = NewStream();
  Tiny(other);
  const Trace trace = Profile([&] {
    const cudaHostFn_t dawdle = [](void*) { std::this_thread::sleep_for(300ms); };
    CUDA_OK(cudaLaunchHostFunc(slow, dawdle, nullptr));
    CUDA_OK(cudaMemPrefetchAsync(data, 4 * kInts, kGpu, 0, slow));
    Tiny(other);
  });
  CUDA_OK(cudaDeviceSynchronize());
  CheckNotDenied(trace, Migrations(kHostToDevice).Bytes() == 16_MiB);
}

#endif

}  // namespace
}  // namespace gpuprof::testing
