// Every count and size here follows from the test's own source.

#include <dlfcn.h>

#include <thread>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

cudaGraphExec_t CaptureGraph(cudaStream_t stream, char* memory) {
  return Capture(stream, [&] {
    for (int i = 0; i < 3; ++i) Tiny(stream);
    CUDA_OK(cudaMemcpyAsync(memory + 2048, memory, 1024, cudaMemcpyDeviceToDevice, stream));
  });
}

void CheckKnownWorkload() {
  constexpr std::size_t kCount = 1 << 20;
  REQUIRE_OK(Start());
  std::vector<float> host(kCount, 1);
  auto* a = Allocate<float>(4 * kCount);
  auto* b = Allocate<int>(4 * kCount);
  cudaStream_t stream = NewStream();
  {
    Range upload("upload");
    for (int i = 0; i < 3; ++i)
      CUDA_OK(cudaMemcpy(a, host.data(), 4 * kCount, cudaMemcpyHostToDevice));
    CUDA_OK(cudaMemset(b, 0, 4 * kCount));
  }
  for (int step = 0; step < 5; ++step) {
    Range outer("step", step);
    for (int i = 0; i < 7; ++i) ScaleFloats(a, kCount, stream);
    Range inner("inner");
    ScaleInts(b, kCount, stream);
    CUDA_OK(cudaMemcpyAsync(b, a, 2 * kCount, cudaMemcpyDeviceToDevice, stream));
  }
  CUDA_OK(cudaStreamSynchronize(stream));
  CUDA_OK(cudaMemcpy(host.data(), b, 4 * kCount, cudaMemcpyDeviceToHost));
  CUDA_OK(cudaFree(a));
  const Trace trace = Stop();

  CheckComplete(trace);
  GPUPROF_CHECK(trace, Kernels().Count() == 40);
  GPUPROF_CHECK(trace, Kernels("scale<float, 2>").Each("step").Count() == 7);
  GPUPROF_CHECK(trace, Kernels("scale<int, 3>").In("inner").Count() == 5);
  GPUPROF_CHECK(trace, Copies(kHostToDevice).In("upload").Bytes() == 12_MiB);
  GPUPROF_CHECK(trace, Copies(kDeviceToDevice).Each("inner").Bytes() == 2_MiB);
  GPUPROF_CHECK(trace, Copies(kDeviceToHost).Bytes() == 4_MiB);
  GPUPROF_CHECK(trace, Memsets().In("upload").Bytes() == 4_MiB);
  GPUPROF_CHECK(trace, Syncs().Count() == 6);  // four copies with the host, the wait and the free
  GPUPROF_CHECK(trace, ApiCalls("cudaLaunchKernel").Count() == 40);
  GPUPROF_CHECK(trace, Allocations().PeakMemory() == 8_MiB);
  GPUPROF_CHECK(trace, Migrations().Count() == 0);
  CHECK(At(MustTabulate(trace, "cuda_gpu_kern_gb_sum"), "void scale<int, 3>(int*, unsigned long)",
           "GridXYZ") == "  64    1    1");
  CHECK(ColumnOf(MustTabulate(trace, "mem_unfreed"), "Size (B)") ==
        std::vector<std::string>{"4194304"});
  CHECK_LACKS(MustTabulate(trace, "cuda_api_sum"), "cuKernelGetName");
}

TEST_CASE("the known workload, started before CUDA") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  CheckKnownWorkload();
}

TEST_CASE("the known workload, started after CUDA") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CUDA_OK(cudaFree(nullptr));
  CheckKnownWorkload();
}

TEST_CASE("Start does not initialize the real driver") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Session session;
  REQUIRE_OK(session.status());
  int count = 0;
  CHECK(DRIVER(cuDeviceGetCount)(&count) == CUDA_ERROR_NOT_INITIALIZED);
}

TEST_CASE("graph work belongs to the replay, and another thread's work to no range") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Trace trace = Profile([] {
    cudaStream_t stream = NewStream();
    void* memory = nullptr;
    CUDA_OK(cudaMallocAsync(&memory, 4096, stream));
    cudaGraphExec_t graph = nullptr;
    {
      Range capture("capture");
      graph = CaptureGraph(stream, static_cast<char*>(memory));
    }
    Range replay("replay");
    for (int i = 0; i < 5; ++i) CUDA_OK(cudaGraphLaunch(graph, stream));
    std::thread([&] {
      for (int i = 0; i < 4; ++i) Other(stream);
    }).join();
    CUDA_OK(cudaFreeAsync(memory, stream));
  });
  CheckComplete(trace);
  GPUPROF_CHECK(trace, Kernels("tiny").In("replay").Count() == 15);
  GPUPROF_CHECK(trace, Copies().In("replay").Bytes() == 5_KiB);
  GPUPROF_CHECK(trace, Kernels().In("capture").Count() == 0);
  GPUPROF_CHECK(trace, Kernels("other").During("replay").Count() == 4);
  CHECK(Outcome(trace, Kernels("other").In("replay").Count() == 0) == "inconclusive");
  GPUPROF_CHECK(trace, Allocations().Bytes() == 4_KiB);
}

TEST_CASE("a graph that was built before gpuprof started is traced in every window") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  cudaGraphExec_t graph = CaptureGraph(stream, Allocate<char>(4096));
  for (int window = 0; window < 3; ++window) {
    const Trace trace = Profile([&] {
      Range replay("replay");
      for (int i = 0; i < 5; ++i) CUDA_OK(cudaGraphLaunch(graph, stream));
    });
    GPUPROF_CHECK(trace, Kernels().In("replay").Count() == 15);
    GPUPROF_CHECK(trace, Copies().In("replay").Count() == 5);
    CUDA_OK(cudaGraphLaunch(graph, stream));
  }
}

TEST_CASE("three windows each hold only their own work") {
  GPUPROF_SKIP_WITHOUT_GPU();
  for (int window = 1; window <= 3; ++window) {
    Spin(2000000);  // still running at Start
    Other();
    const Trace trace = Profile([&] {
      for (int i = 0; i < 10 * window; ++i) Tiny();
    });
    CheckComplete(trace);
    GPUPROF_CHECK(trace,
                  Kernels().Count() == 10 * window && Kernels("tiny").Count() == 10 * window);
  }
}

TEST_CASE("real Sessions nest and overlap") {
  GPUPROF_SKIP_WITHOUT_GPU();
  Session first;
  Spin(3000000);
  Session second;
  Other();
  Other();
  const Trace first_trace = first.Stop();
  Tiny();
  const Trace inner = Profile([] { Spin(1000); });
  const Trace second_trace = second.Stop();
  GPUPROF_CHECK(first_trace, Kernels("spin").Count() == 1 && Kernels().Count() == 3);
  GPUPROF_CHECK(inner, Kernels().Count() == 1);
  GPUPROF_CHECK(second_trace, Kernels("other").Count() == 2 && Kernels().Count() == 4);
}

TEST_CASE("every way to launch lands once, in its range") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaFunction_t function = nullptr;
  CUDA_OK(cudaGetFuncBySymbol(&function, TinyAddress()));
  const Trace trace = Profile([&] {
    const auto in = [](const char* name, const auto& launch) {
      std::thread([&] {
        cudaFree(nullptr);
        Range range(name);
        launch();
      }).join();
    };
    in("chevrons", [] { Tiny(); });
    in("driver", [&] {
      DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
    });
    in("driver ex", [&] {
      const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, 0};
      DRIVER(cuLaunchKernelEx)(&config, function, nullptr, nullptr);
    });
    in("cooperative",
       [] { cudaLaunchCooperativeKernel(TinyAddress(), {1}, {32}, nullptr, 0, nullptr); });
  });
  CheckComplete(trace);
  for (const char* name : {"chevrons", "driver", "driver ex", "cooperative"})
    GPUPROF_CHECK(trace, Kernels("tiny").In(name).Count() == 1);
  GPUPROF_CHECK(trace, Kernels().Count() == 4);
}

TEST_CASE("cuBLAS's kernels land in the range that called it") {
  GPUPROF_SKIP_WITHOUT_GPU();
  void* cublas =
      dlopen(("libcublas.so." + std::to_string(CUDART_VERSION / 1000)).c_str(), RTLD_LAZY);
  if (cublas == nullptr) SKIP_TEST("cuBLAS is not installed");
  void* handle = nullptr;
  REQUIRE(reinterpret_cast<int (*)(void**)>(dlsym(cublas, "cublasCreate_v2"))(&handle) == 0);
  auto* data = Allocate<float>(4096);
  const float factor = 2;
  const Trace trace = Profile([&] {
    for (int i = 0; i < 5; ++i) {
      Range range("scal");
      reinterpret_cast<int (*)(void*, int, const float*, float*, int)>(
          dlsym(cublas, "cublasSscal_v2"))(handle, 1024, &factor, data, 1);
    }
  });
  GPUPROF_CHECK(trace, Kernels("*scal*").Each("scal").Count() == 1 && Kernels().Count() == 5);
}

TEST_CASE("200,000 ranges on four threads each get their own launch") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Trace trace = Profile([] {
    std::vector<std::thread> threads(4);
    for (std::thread& thread : threads) {
      thread = std::thread([stream = NewStream()] {
        for (int i = 0; i < 50000; ++i) {
          Range range("one");
          Tiny(stream);
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
  });
  GPUPROF_CHECK(trace, Ranges("one").Count() == 200000);
  GPUPROF_CHECK(trace, Kernels().Each("one").Count() == 1);
}

TEST_CASE("two kernels that wait for each other still finish") {
  GPUPROF_SKIP_WITHOUT_GPU();
  auto* flags = Allocate<int>(8);
  CUDA_OK(cudaMemset(flags, 0, 8));
  CUDA_OK(cudaDeviceSynchronize());
  const Trace trace = Profile([&] {
    Meet(flags, flags + 1, 2000000000, NewStream());
    Meet(flags + 1, flags, 2000000000, NewStream());
  });
  int met[2] = {};
  CUDA_OK(cudaDeviceSynchronize());
  CUDA_OK(cudaMemcpy(met, flags, 8, cudaMemcpyDeviceToHost));
  CHECK((met[0] == 2 && met[1] == 2));
  GPUPROF_CHECK(trace, Kernels("meet").Count() == 2);
}

TEST_CASE("with GPU work only, counts hold and attribution is off") {
  GPUPROF_SKIP_WITHOUT_GPU();
  for (int window = 0; window < 2; ++window) {
    Other();
    CUDA_OK(cudaDeviceSynchronize());
    const Trace trace = Profile(
        [] {
          for (int i = 0; i < 10; ++i) Tiny();
        },
        Options().SetApiTracing(ApiTracing::kOff));
    GPUPROF_CHECK(trace, Kernels().Count() == 10);
    CHECK(StateOf(trace, Source::kAttribution) == "off");
  }
  const Trace all = Profile(
      [] {
        int device = 0;
        cudaGetDevice(&device);
      },
      Options().SetApiTracing(ApiTracing::kAll));
  GPUPROF_CHECK(all, ApiCalls("cudaGetDevice").Count() == 1);
}

TEST_CASE("a muted call comes back when a later Session asks for it") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const auto query = [] {
    int device = 0;
    cudaGetDevice(&device);
  };
  CHECK(Outcome(Profile(query), ApiCalls("cudaGetDevice").Count() == 0) == "inconclusive");
  GPUPROF_CHECK(Profile(query, Options().SetApiTracing(ApiTracing::kAll)),
                ApiCalls("cudaGetDevice").Count() == 1);
}

}  // namespace
}  // namespace gpuprof::testing
