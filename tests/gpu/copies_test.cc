// Copies that are hard to count, and the calls that make the host wait.

#include <functional>
#include <vector>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

// Makes the call beside a running kernel, which shows whether it really waits.
void CheckWhetherItWaits(const char* name, bool waits, const std::function<cudaError_t()>& call) {
  CAPTURE(name);
  HeldKernel held;
  const Trace trace = Profile([&] {
    held.Launch(nullptr, waits ? 200ms : 5000ms);
    {
      Range range("call");
      CUDA_OK(call());
    }
    const bool still_ran = held.Release();
    CHECK(still_ran == !waits);
  });
  GPUPROF_CHECK(trace, Syncs().In("call").Count() == (waits ? 1 : 0));
}

TEST_CASE("Syncs counts the calls that make the host wait for the GPU") {
  GPUPROF_SKIP_WITHOUT_GPU();
  auto* device = static_cast<char*>(DeviceBytes(8192));
  void* pinned = PinnedBytes(4096);
  void* spare_device = DeviceBytes(64 << 20);
  void* spare_pinned = PinnedBytes(1 << 20);
  std::vector<char> pageable(4096);
  const auto copy_on_device = [&] {
    return cudaMemcpy(device + 4096, device, 4096, cudaMemcpyDeviceToDevice);
  };
  CUDA_OK(copy_on_device());  // The first may load a kernel of the driver's, and so wait.

  CheckWhetherItWaits("a copy on the device", false, copy_on_device);
  CheckWhetherItWaits("an async copy to pinned memory", false,
                      [&] { return cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost); });
  CheckWhetherItWaits("an async copy to pageable memory", true, [&] {
    return cudaMemcpyAsync(pageable.data(), device, 4, cudaMemcpyDeviceToHost);
  });
  CheckWhetherItWaits("a memset of pinned memory", true,
                      [&] { return cudaMemset(pinned, 0, 4096); });
  CheckWhetherItWaits("cudaFree", true, [&] { return cudaFree(spare_device); });
  CheckWhetherItWaits("cudaFreeHost", true, [&] { return cudaFreeHost(spare_pinned); });
}

TEST_CASE("a lone copy of no bytes is complete") {
  GPUPROF_SKIP_WITHOUT_GPU();
  void* device = DeviceBytes(4096);
  const char host = 0;
  const Trace trace =
      Profile([&] { CUDA_OK(cudaMemcpy(device, &host, 0, cudaMemcpyHostToDevice)); });
  CheckComplete(trace);
  GPUPROF_CHECK(trace, Copies().Bytes() == 0 && ApiCalls("cudaMemcpy").Count() == 1);
}

#if CUDART_VERSION >= 13000
TEST_CASE("each copy of a batch counts") {
  GPUPROF_SKIP_WITHOUT_GPU();
  constexpr std::size_t kCopies = 1000;
  constexpr std::size_t kBytes = 64;
  auto* device = static_cast<char*>(DeviceBytes(2 * kBytes * kCopies));
  const auto* host = static_cast<char*>(PinnedBytes(2 * kBytes * kCopies));
  std::vector<void*> targets;
  std::vector<const void*> sources;
  // With space between them, so that no two can be joined.
  for (std::size_t i = 0; i < kCopies; ++i) {
    targets.push_back(device + 2 * kBytes * i);
    sources.push_back(host + 2 * kBytes * i);
  }
  const std::vector<std::size_t> sizes(kCopies, kBytes);
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  std::size_t attributes_from = 0;
  cudaStream_t stream = NewStream();
  const Trace trace = Profile([&] {
    CUDA_OK(cudaMemcpyBatchAsync(targets.data(), sources.data(), sizes.data(), kCopies, &attributes,
                                 &attributes_from, 1, stream));
  });
  GPUPROF_CHECK(trace, Copies(kHostToDevice).Count() == kCopies);
  GPUPROF_CHECK(trace, Copies().Bytes() == kCopies * kBytes);
}
#endif

}  // namespace
}  // namespace gpuprof::testing
