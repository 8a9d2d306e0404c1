// What is known of each kernel: its name, its stream, its occupancy, and whether it ran.

#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "tests/gpu/gpu_testing.h"
#include "tests/gpu/occupancy_kernels.h"

namespace gpuprof::testing {
namespace {

// As a JIT compiler does. The kernel gets as many blocks as its name says.
void LoadRunAndUnload(unsigned blocks) {
  const std::string name = "blocks_" + std::to_string(blocks);
  const std::string ptx =
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry " + name + "() { ret; }\n";
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  DRIVER_OK(DRIVER(cuModuleLoadData)(&module, ptx.c_str()));
  DRIVER_OK(DRIVER(cuModuleGetFunction)(&kernel, module, name.c_str()));
  DRIVER_OK(DRIVER(cuLaunchKernel)(kernel, blocks, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  CUDA_OK(cudaDeviceSynchronize());
  DRIVER_OK(DRIVER(cuModuleUnload)(module));
}

TEST_CASE("kernels of modules that come and go keep their own names") {
  GPUPROF_SKIP_WITHOUT_GPU();
  CUDA_OK(cudaFree(nullptr));
  const Trace trace = Profile([] {
    for (unsigned blocks = 1; blocks <= 300; ++blocks) LoadRunAndUnload(blocks);
  });
  struct Names : RecordVisitor {
    void OnKernel(const KernelRecord& kernel) override {
      if (kernel.name == "blocks_" + std::to_string(kernel.grid[0])) right.emplace(kernel.name);
    }
    std::set<std::string> right;
  } names;
  REQUIRE_OK(Visit(trace, names));
  CHECK(names.right.size() == 300);
  GPUPROF_CHECK(trace, Kernels().Count() == 300);
}

TEST_CASE("streams go by CUDA's own numbers, and a device that never occurred is named") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  unsigned long long id = 0;
  CUDA_OK(cudaStreamGetId(stream, &id));
  const Trace trace = Profile([&] {
    for (int i = 0; i < 2; ++i) Tiny();
    for (int i = 0; i < 3; ++i) Other(stream);
  });
  GPUPROF_CHECK(trace, Kernels().OnStream(0).Count() == 2);
  GPUPROF_CHECK(trace, Kernels().OnStream(static_cast<std::int64_t>(id)).Count() == 3);
  GPUPROF_CHECK(trace, Kernels().OnDevice(0).Count() == 5);
  CHECK_HAS(LowerCase(Text(Check(trace, Kernels().OnDevice(99).Count() == 0))), "device 99");
}

TEST_CASE("a range that was open only during a capture says why it is empty") {
  GPUPROF_SKIP_WITHOUT_GPU();
  cudaStream_t stream = NewStream();
  const Trace trace = Profile([&] {
    cudaGraphExec_t graph = Capture(stream, [&] {
      Range layer("layer");
      Tiny(stream);
    });
    CUDA_OK(cudaGraphLaunch(graph, stream));
  });
  CHECK_HAS(Check(trace, Kernels().In("layer").Count() == 0), "captur");
}

TEST_CASE("occupancy agrees with the CUDA runtime's") {
  GPUPROF_SKIP_WITHOUT_GPU();
  std::vector<Launched> cases;
  const Table table =
      MustTabulate(Profile([&] { cases = LaunchPlainlyLimited(); }), "kern_occupancy:base");
  for (const Launched& launched : cases)
    CHECK(At(table, launched.name, "Blocks/SM") == Text(launched.blocks_per_sm));
  CHECK(At(table, "shared_heavy", "Limited By") == "shared memory");
  CHECK(At(table, "register_heavy", "Limited By") == "registers");
}

TEST_CASE("with barriers, carve-outs and clusters, occupancy is CUDA's or unknown") {
  GPUPROF_SKIP_WITHOUT_GPU();
  std::vector<Launched> cases;
  const Table table =
      MustTabulate(Profile([&] { cases = LaunchSubtlyLimited(); }), "kern_occupancy:base");
  CUDA_OK(cudaGetLastError());
  for (const Launched& launched : cases) {
    const std::string shown = At(table, launched.name, "Blocks/SM");
    CAPTURE(launched.name, launched.blocks_per_sm, shown);
    // Clusters do not spread evenly over the multiprocessors, so either neighbour will do.
    CHECK((shown.empty() || std::abs(std::stod(shown) - launched.blocks_per_sm) < 1));
  }
}

TEST_CASE("after a device-side assert, Stop returns at once and names the error", "[alone]") {
  GPUPROF_SKIP_WITHOUT_GPU();
  Session session(Options().SetDeadline(20s));
  for (int i = 0; i < 4; ++i) Tiny();
  CUDA_OK(cudaDeviceSynchronize());
  FailAssertion();
  for (int i = 0; i < 2; ++i) Tiny();  // These never run.
  REQUIRE(cudaDeviceSynchronize() == cudaErrorAssert);
  const auto stopping = Clock::now();
  const Trace trace = session.Stop();
  const bool waited_for_the_dead = Clock::now() - stopping > 2s;
  CHECK_FALSE(waited_for_the_dead);
  CHECK_HAS(LowerCase(Text(CoverageOf(trace))), "assert");
  CheckNotDenied(trace, Kernels("tiny").Count() == 4);
}

}  // namespace
}  // namespace gpuprof::testing
