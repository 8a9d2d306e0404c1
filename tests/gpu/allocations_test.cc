// Memory that CUPTI reports twice, in pieces, or not at all. The figures are the program's own, or
// there is a stated gap.

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

void CheckNothingLeaks(const Trace& trace) {
  const Table unfreed = MustTabulate(trace, "mem_unfreed");
  INFO(unfreed);
  CHECK((unfreed.rows.empty() || StateOf(trace, Source::kAllocations) == "partial"));
}

TEST_CASE("a second context does not double an allocation") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CUcontext second = nullptr;
  DRIVER_OK(DRIVER(cuInit)(0));
#if CUDA_VERSION >= 13000
  DRIVER_OK(DRIVER(cuCtxCreate)(&second, nullptr, 0, 0));
#else
  DRIVER_OK(DRIVER(cuCtxCreate)(&second, 0, 0));
#endif
  DRIVER_OK(DRIVER(cuCtxPopCurrent)(&second));
  CUDA_OK(cudaFree(nullptr));
  const Trace trace = Profile([] { CUDA_OK(cudaFree(Allocate<char>(64 << 20))); });
  GPUPROF_CHECK(trace, Allocations().Count() == 1 && Allocations().PeakMemory() == 64_MiB);
  CheckNothingLeaks(trace);
}

TEST_CASE("a reset releases the device's memory") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Trace trace = Profile([] {
    for (const std::size_t mib : {100, 101, 102}) {
      Allocate<char>(mib << 20);
      CUDA_OK(cudaDeviceReset());
    }
  });
  GPUPROF_CHECK(trace, Allocations().Count() >= 3);
  CheckNotDenied(trace, Allocations().PeakMemory() == 102_MiB);
  CheckNothingLeaks(trace);
}

TEST_CASE("memory that graphs allocate and free neither adds up nor leaks") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  const Trace trace = Profile([&] {
    for (int round = 0; round < 3; ++round) {
      cudaGraphExec_t graph = Capture(stream, [&] {
        void* memory = nullptr;
        CUDA_OK(cudaMallocAsync(&memory, 64 << 20, stream));
        Fill(static_cast<int*>(memory), 1024, stream);
        CUDA_OK(cudaFreeAsync(memory, stream));
      });
      CUDA_OK(cudaGraphLaunch(graph, stream));
      CUDA_OK(cudaStreamSynchronize(stream));
      CUDA_OK(cudaGraphExecDestroy(graph));
      CUDA_OK(cudaDeviceGraphMemTrim(0));
    }
  });
  GPUPROF_CHECK(trace, Kernels("fill").Count() == 3);
  CheckNotDenied(trace, Allocations().PeakMemory() == 64_MiB);
  CheckNothingLeaks(trace);
}

TEST_CASE("memory that is mapped twice, once or never is one allocation") {
  GPUPROF_SKIP_WITHOUT_GPU();
  constexpr std::size_t kBytes = 32 << 20;
  const std::size_t views = GENERATE(0, 1, 2);
  CAPTURE(views);
  CUDA_OK(cudaFree(nullptr));
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr base = 0;
  DRIVER_OK(DRIVER(cuMemAddressReserve)(&base, 2 * kBytes, 0, 0, 0));
  const Trace trace = Profile([&] {
    CUmemGenericAllocationHandle memory = 0;
    DRIVER_OK(DRIVER(cuMemCreate)(&memory, kBytes, &properties, 0));
    for (std::size_t view = 0; view < views; ++view) {
      DRIVER_OK(DRIVER(cuMemMap)(base + view * kBytes, kBytes, 0, memory, 0));
      DRIVER_OK(DRIVER(cuMemSetAccess)(base + view * kBytes, kBytes, &access, 1));
    }
    for (std::size_t view = 0; view < views; ++view)
      DRIVER_OK(DRIVER(cuMemUnmap)(base + view * kBytes, kBytes));
    DRIVER_OK(DRIVER(cuMemRelease)(memory));
  });
  CheckNotDenied(trace, Allocations().Count() == 1);
  CheckNotDenied(trace, Allocations().PeakMemory() == kBytes);
  CheckNothingLeaks(trace);
}

TEST_CASE("a __device__ variable is no leak") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Trace trace = Profile(TouchStatic);
  GPUPROF_CHECK(trace, Kernels("touch_static").Count() == 1);
  CHECK(StateOf(trace, Source::kAllocations) == "complete");
  CheckNothingLeaks(trace);
}

}  // namespace
}  // namespace gpuprof::testing
