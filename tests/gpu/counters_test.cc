// Exact counters and hot lines. One tool at a time can have the GPU's counters, so each is [alone].

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <tuple>

#include "tests/gpu/counted_kernels.h"
#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

counted::Buffers CountedBuffers() {
  return {static_cast<float*>(DeviceBytes(counted::kBufferBytes)),
          static_cast<float*>(DeviceBytes(counted::kBufferBytes))};
}

template <class F, class... Arguments>
void RunInRange(const char* name, F work, Arguments... arguments) {
  const Range range(name);
  work(arguments...);
}

// Two kernels that end only if they run at the same time.
class WaitingPair {
 public:
  WaitingPair() {
    Meet(flags_, flags_ + 1, 1, first_);  // loading it would wait for its twin
    CUDA_OK(cudaDeviceSynchronize());
  }

  void Run() {
    constexpr std::int64_t kLimitNs = 500'000'000;
    flags_[0] = flags_[1] = 0;
    Meet(flags_, flags_ + 1, kLimitNs, first_);
    Meet(flags_ + 1, flags_, kLimitNs, second_);
    CUDA_OK(cudaDeviceSynchronize());
    CHECK((flags_[0] == 2 && flags_[1] == 2));
  }

 private:
  volatile int* flags_ = static_cast<int*>(PinnedBytes(2 * sizeof(int)));
  cudaStream_t first_ = NewStream();
  cudaStream_t second_ = NewStream();
};

TEST_CASE("counters equal what the kernels' source implies", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const counted::Buffers buffers = CountedBuffers();
  const Trace trace = ProfileCounters([&] {
    RunInRange("memset", cudaMemset, buffers.out, 0, counted::kBufferBytes);
    RunInRange("copy", counted::Copy, buffers);
    {
      const Range both("gathers");
      RunInRange("coalesced", counted::Gather, buffers, 1);
      RunInRange("strided", counted::Gather, buffers, 32);
    }
    RunInRange("spread", counted::UseBanks, buffers, 1);
    RunInRange("one bank", counted::UseBanks, buffers, 32);
    RunInRange("local", counted::UseLocalMemory, buffers);
  });
  REQUIRE_OK(trace.status());
  std::ignore = trace.Save("counted.gpuprof");
  GPUPROF_CHECK(trace, Kernels().Count() == 6 && Ranges().Count() == 8);
  GPUPROF_CHECK(trace, Ranges("copy").DramRead() >= counted::kBufferBytes * 99 / 100 &&
                           Ranges("copy").DramRead() <= counted::kBufferBytes * 101 / 100);
  GPUPROF_CHECK(trace, Ranges("coalesced").SectorsPerRequest() == 4 &&
                           Ranges("strided").SectorsPerRequest() == 32 &&
                           Ranges("gathers").SectorsPerRequest() == 18);
  GPUPROF_CHECK(trace, Ranges("spread").BankConflicts() <= 100);
  GPUPROF_CHECK(trace,
                Ranges("one bank").BankConflicts() >= 31 * counted::kSharedAccesses - 100 &&
                    Ranges("one bank").BankConflicts() <= 31 * counted::kSharedAccesses + 100);
  GPUPROF_CHECK(trace, Ranges("local").LocalMemoryTraffic() == counted::kLocalBytes);

  // A record that the counting had left unfinished would hold this Stop up until its deadline.
  const auto began = Clock::now();
  GPUPROF_CHECK(Profile([] { Tiny(); }), Kernels().Count() == 1);
  CHECK(Clock::now() - began < std::chrono::seconds(2));
}

TEST_CASE("FLOPs are exact, for fused multiply-adds and for cuBLAS", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const std::string name = "libcublas.so." + std::to_string(CUDART_VERSION / 1000);
  void* cublas = dlopen(name.c_str(), RTLD_LAZY);
  if (cublas == nullptr) SKIP_TEST(name + " is not installed");
  const auto call = [&](const char* function, auto... arguments) {
    REQUIRE(reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(cublas, function))(
                arguments...) == 0);
  };
  void* handle = nullptr;
  call("cublasCreate_v2", &handle);
  const counted::Buffers buffers = CountedBuffers();
  constexpr int kSide = 4096;
  const auto multiply = [&] {
    constexpr int kBfloat16 = 14;
    constexpr int kComputeInFloat = 68;
    constexpr int kAnyAlgorithm = -1;
    const float one = 1;
    const float zero = 0;
    call("cublasGemmEx", handle, 0, 0, kSide, kSide, kSide, &one, buffers.in, kBfloat16, kSide,
         buffers.in, kBfloat16, kSide, &zero, buffers.out, kBfloat16, kSide, kComputeInFloat,
         kAnyAlgorithm);
  };
  const Trace trace = ProfileCounters(
      [&] {
        RunInRange("copy", counted::Copy, buffers);
        RunInRange("fma", counted::MultiplyAndAdd, buffers);
        RunInRange("gemm", multiply);
      },
      Options().SetFlops(true));
  REQUIRE_OK(trace.status());
  std::ignore = trace.Save("flops.gpuprof");
  GPUPROF_CHECK(trace, Ranges("copy").Flops() == 0 &&
                           Ranges("fma").Flops() == 2 * counted::kFusedMultiplyAdds &&
                           Ranges("gemm").Flops() == std::int64_t{2} * kSide * kSide * kSide);
  GPUPROF_CHECK(trace, Ranges("gemm").TensorUtilization() >= 0.5);
}

TEST_CASE("kernels that wait for each other finish inside one counted range", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  WaitingPair pair;
  const Trace trace = ProfileCounters([&] { RunInRange("pair", [&] { pair.Run(); }); });
  GPUPROF_CHECK(trace, Ranges("pair").Counter("sm__ctas_launched.sum") == 2);
}

TEST_CASE("the program is unharmed by counting that throws, is refused or is nested", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const counted::Buffers buffers = CountedBuffers();
  const auto gather = [&] { RunInRange("gather", counted::Gather, buffers, 1); };
  cudaStream_t stream = NewStream();
  Tiny(stream);
  Trace refused;
  cudaGraphExec_t graph = Capture(
      stream, [&] { refused = ProfileCounters([&] { RunInRange("tiny", Tiny, stream); }); });
  CHECK_HAS(refused.status(), "being captured");
  GPUPROF_CHECK(ProfileCounters([&] { RunInRange("graph", cudaGraphLaunch, graph, stream); }),
                Ranges("graph").Counter("sm__ctas_launched.sum") == 1);

  int calls = 0;
  const auto throws = [&] {
    const Range range("throws");
    if (++calls == 3) throw std::runtime_error("planted");
  };
  CHECK_THROWS_WITH(ProfileCounters(throws), "planted");

  Session outer;
  GPUPROF_CHECK(ProfileCounters(gather), Ranges("gather").SectorsPerRequest() == 4);
  CHECK_LACKS(MustTabulate(outer.Stop(), "cuda_gpu_kern_sum"), "WaitNs");
  GPUPROF_CHECK(Profile(gather), Kernels().Count() == 1);
  CUDA_OK(cudaDeviceSynchronize());
}

TEST_CASE("counting and tracing work again after Detach", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const counted::Buffers buffers = CountedBuffers();
  const auto gather = [&] { RunInRange("gather", counted::Gather, buffers, 1); };
  for (int round = 0; round < 2; ++round) {
    CAPTURE(round);
    const Trace trace = ProfileCounters(gather);
    GPUPROF_CHECK(trace, Ranges("gather").SectorsPerRequest() == 4);
    GPUPROF_CHECK(trace, Kernels().MaxTime() < std::chrono::milliseconds(100));
    REQUIRE_OK(experimental::Detach());
  }
}

TEST_CASE("each transpose is told what is wrong, and only the padded one passes", "[alone]") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  const std::string example = Built("bin/example_transposes");
  CHECK(Run({example}).code == 0);
  const Table table = MustTabulate(MustLoad("transposes.gpuprof"), "range_counters");
  CHECK(At(table, "naive", "Verdict") == "scattered stores");
  CHECK(At(table, "tiled", "Verdict") == "bank conflicts");
  CHECK(At(table, "padded", "Verdict") == "bound by DRAM");
  CHECK(Run({example, "naive"}).code == 1);
  CHECK(Run({example, "tiled"}).code == 1);
  CHECK(Run({example, "padded"}).code == 0);
}

TEST_CASE("the slow line comes first, and sampled kernels still run side by side", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const counted::Buffers buffers = CountedBuffers();
  counted::WaitForLoads(buffers);  // its module is then older than the Session
  WaitingPair pair;
  for (int session = 0; session < 2; ++session) {
    const Trace trace = Profile(
        [&] {
          pair.Run();
          counted::WaitForLoads(buffers);
        },
        Options().SetHotLines(true));
    CheckComplete(trace);
    const Table table = MustTabulate(trace, "hot_lines");
    INFO(table);
    REQUIRE(!table.rows.empty());
    CHECK(ColumnOf(table, "Line")[0] == "counted_kernels.cu:" + std::to_string(counted::kSlowLine));
    CHECK(ColumnOf(table, "Main Reason")[0] == "waits for global memory");
  }
}

}  // namespace
}  // namespace gpuprof::testing
