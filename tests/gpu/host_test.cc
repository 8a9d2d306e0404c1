// Call sites, OS calls and streams' names, with the real runtime and driver.

#include <nvtx3/nvToolsExtCudaRt.h>

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a linked program prints the line of each kind of call") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Finished run = Run({Built("bin/call_sites")});
  INFO(run.out);
  std::vector<std::string> lines;
  std::istringstream text(run.out);
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  int expected = 0;
  for (const std::string& line : lines) {
    std::string word, name, number;
    std::istringstream(line) >> word >> name >> number;
    if (word != "expect") continue;
    ++expected;
    const auto is_its_row = [&](const std::string& row) {
      return row.find(name) != std::string::npos &&
             row.find("main (call_sites.cu:" + number + ")") != std::string::npos;
    };
    INFO(line);
    CHECK(std::any_of(lines.begin(), lines.end(), is_its_row));
  }
  CHECK(expected == 10);
}

TEST_CASE("run --osrt records the driver's calls, and changes no result") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  const Finished run = Gpuprof({"run", "--osrt", "-o", "t", "--", Built("bin/example_annotated")});
  CHECK(run.code == 0);
  CHECK(run.out == "done\n");
  const Trace trace = MustLoad("t");
  GPUPROF_CHECK(trace, Kernels().In("main").Count() == 31);
  CHECK(StateOf(trace, Source::kOsCalls) == "complete");
  CHECK_HAS(MustTabulate(trace, "osrt_sum"), "ioctl");
}

TEST_CASE("a stream has its NVTX name, and the next with its handle does not") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  setenv("NVTX_INJECTION64_PATH", SharedLibrary().c_str(), 1);
  const Trace trace = Profile([] {
    for (const bool named : {true, false}) {
      cudaStream_t stream = NewStream();
      if (named) nvtxNameCudaStreamA(stream, "uploads");
      Tiny(stream);
      CUDA_OK(cudaStreamSynchronize(stream));
      CUDA_OK(cudaStreamDestroy(stream));
    }
  });
  REQUIRE_OK(trace.Save("t"));
  const std::string timeline = Gpuprof({"timeline", "t", "--width", "200"}).out;
  CHECK_HAS(timeline, "uploads");
  CHECK(timeline.find("uploads") == timeline.rfind("uploads"));
}

}  // namespace
}  // namespace gpuprof::testing
