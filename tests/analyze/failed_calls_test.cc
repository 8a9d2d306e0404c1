#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

Trace Returning(const std::vector<std::pair<std::string, std::uint32_t>>& calls) {
  Synthetic t;
  std::int64_t at = 0;
  for (const auto& [name, result] : calls) {
    at += 100;
    t.Call(name, at).shape.result = result;
  }
  return t.Build();
}

TEST_CASE("a failed call is named in coverage and the summary, and loses nothing") {
  const Trace trace = Returning({{"cudaLaunchKernel_v7000", 9},
                                 {"cudaLaunchKernel_ptsz_v7000", 9},
                                 {"cuMemAlloc_v2", 2},
                                 {"cudaEventQuery_v3020", 710},
                                 {"cudaIpcGetMemHandle_v4010", 1},
                                 {"cudaMemcpy_v3020", 4321}});
  for (const std::string& text :
       {CoverageOf(trace).Of(Source::kApiCalls).reason, Render(Summary(trace), {{}, {}, 0})}) {
    CHECK_HAS(text, "2 calls to cudaLaunchKernel failed with cudaErrorInvalidConfiguration.");
    CHECK_HAS(text, "1 call to cuMemAlloc failed with CUDA_ERROR_OUT_OF_MEMORY.");
    CHECK_HAS(text, "cudaEventQuery failed with cudaErrorAssert. That error comes from the GPU");
    CHECK_HAS(text, "cudaIpcGetMemHandle failed");
    CHECK_HAS(text, "cudaMemcpy failed with error 4321.");
  }
  CHECK(StateOf(trace, Source::kApiCalls) == "complete");
  GPUPROF_CHECK(trace, Kernels().Count() == 0);
}

TEST_CASE("an expected result is no failure") {
  const Trace trace = Returning({{"cudaEventQuery_v3020", 600},
                                 {"cudaEventElapsedTime_v3020", 600},
                                 {"cudaFuncGetAttributes_v3020", 209},
                                 {"cudaDeviceEnablePeerAccess_v4000", 704},
                                 {"cudaPeekAtLastError_v3020", 9},
                                 {"cudaFree_v3020", 4}});
  CHECK_LACKS(Summary(trace), "failed");
}

TEST_CASE("a driver call inside a runtime call does not fail a second time") {
  Synthetic t;
  Synthetic::Entry& outer = t.Call("cudaMalloc_v3020", 100);
  outer.shape.result = 2;
  Synthetic::Entry inner = outer;
  inner.name = "cuMemAlloc_v2";
  inner.shape.type = impl::kDriverCall;
  ++inner.row.start;
  t.entries.push_back(inner);
  const std::string reason = CoverageOf(t.Build()).Of(Source::kApiCalls).reason;
  CHECK_HAS(reason, "cudaMalloc failed");
  CHECK_LACKS(reason, "cuMemAlloc");
}

}  // namespace
}  // namespace gpuprof::testing
