// What the recorder learns at a launch: true names, occupancy, streams and sizes of batches.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

using standin::Node;

// CUPTI gives it the name of the unloaded kernel whose place it took.
standin::Kernel Misnamed(const char* name, int block_threads = 32) {
  standin::Kernel kernel{name};
  kernel.stale_name = "unloaded";
  kernel.block[0] = block_threads;
  return kernel;
}

void CheckNamesAfterUnload() {
  const Trace trace = Profile([] {
    Launch(1, "unloaded");
    for (int i = 0; i < 300; ++i) {
      standin::UnloadModule();
      const std::string name = "generated_" + std::to_string(i);
      standin::Kernel kernel = Misnamed(name.c_str());
      kernel.call = i % 2 == 0 ? "cuLaunchKernel" : "cudaLaunchKernelExC";
      standin::Launch(kernel);
    }
  });
  CHECK_COMPLETE(trace);
  CHECK(ColumnOf(MustTabulate(trace, "cuda_gpu_kern_sum"), "Instances") ==
        std::vector<std::string>(301, "1"));

  const Trace filtered =
      Profile([] { standin::Launch(Misnamed("wanted")); }, Options().SetKernelFilter("wanted"));
  GPUPROF_CHECK(filtered, Kernels("wanted").Count() == 1);
}

TEST_CASE("a recording's kernel filter takes a short name") {
  UseStandin();
  const Trace trace = Profile(
      [] {
        standin::Launch({"_Z4eachIZ5triadvEUliE_EvT_"});
        standin::Launch({"_Z4eachIZ5scalevEUliE_EvT_"});
      },
      Options().SetKernelFilter("each<triad>"));
  GPUPROF_CHECK(trace, Kernels("each<triad>").Count() == 1);
  CHECK(MustTabulate(trace, "cuda_gpu_kern_sum").rows.size() == 1);
}

TEST_CASE("kernels keep their own names after modules are unloaded") {
  UseStandin();
  CheckNamesAfterUnload();
}

TEST_CASE("on CUPTI 12.4, kernels keep their own names after modules are unloaded") {
  UseStandin(kCupti12_4);
  CheckNamesAfterUnload();
}

TEST_CASE("a graph's kernels keep their own names after an unload, and after an update") {
  UseStandin();
  const Trace trace = Profile([] {
    standin::UnloadModule();
    const standin::Graph graph = standin::Instantiate(
        {{Node::kKernel, Misnamed("narrow")}, {Node::kKernel, Misnamed("wide", 64)}});
    standin::LaunchGraph(graph);
    standin::UpdateGraph(graph, {{Node::kKernel, Misnamed("updated", 128)}, KernelNode("named")});
    standin::LaunchGraph(graph);
  });
  // "narrow" and "named" have the same shape, so a record with a stale name may be either's.
  CHECK(Outcome(trace, Kernels("narrow").Count() == 1) != "failed");
  CHECK(Outcome(trace, Kernels("unloaded").Count() >= 1) != "passed");

  const Trace distinct = Profile([] {
    const standin::Graph graph = standin::Instantiate({{Node::kKernel, Misnamed("narrow")}});
    standin::LaunchGraph(graph);
    standin::UpdateGraph(graph, {{Node::kKernel, Misnamed("wide", 64)}});
    standin::LaunchGraph(graph);
  });
  CHECK_COMPLETE(distinct);
  GPUPROF_CHECK(distinct, Kernels("narrow").Count() == 1 && Kernels("wide").Count() == 1);
}

TEST_CASE("a name that cannot be checked after an unload is in doubt") {
  UseStandin();
  const standin::Graph early = standin::Instantiate({{Node::kKernel, Misnamed("real")}});
  const auto check = [](const std::function<void()>& launch, const Options& options = {}) {
    const Trace trace = Profile(
        [&] {
          standin::UnloadModule();
          launch();
        },
        options);
    CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "A module was unloaded");
    CHECK(Outcome(trace, Kernels("real").Count() == 0) == "inconclusive");
    CHECK(Outcome(trace, Kernels("unloaded").Count() >= 1) == "inconclusive");
  };
  check([&] { standin::LaunchGraph(early); });
  check([] { standin::Launch(Misnamed("real")); }, Options().SetApiTracing(ApiTracing::kOff));
  check([] {
    standin::LaunchGraph(
        standin::Instantiate({{Node::kKernel, Misnamed("real")}, KernelNode("lookalike")}));
  });
}

TEST_CASE("an unload after the last launch casts no doubt") {
  UseStandin();
  const Trace trace = Profile(
      [] {
        Launch(2);
        standin::SyncDevice(1'000'000);
        standin::UnloadModule();
      },
      Options().SetApiTracing(ApiTracing::kOff));
  GPUPROF_CHECK(trace, Kernels("tiny").Count() == 2);
}

// An SM has room for 2,048 threads, and so for 8 of these blocks.
standin::Kernel WithBlocksPerSm(const char* name, int blocks) {
  standin::Kernel kernel{name};
  kernel.block = {16, 16, 1};
  kernel.blocks_per_sm = blocks;
  return kernel;
}

TEST_CASE("occupancy is CUDA's answer, in graphs and with clusters too") {
  UseStandin();
  const Trace trace = Profile([] {
    standin::Launch(WithBlocksPerSm("full", 8));
    standin::Launch(WithBlocksPerSm("barriers", 1));
    standin::Kernel clustered = WithBlocksPerSm("clustered", 8);
    clustered.call = "cudaLaunchKernelExC";
    clustered.cluster_blocks = 4;
    clustered.max_clusters = standin::kMultiprocessors;
    standin::Launch(clustered);
    standin::LaunchGraph(standin::Instantiate({{Node::kKernel, WithBlocksPerSm("node", 2)}}));
  });
  GPUPROF_CHECK(trace,
                Kernels("full").Occupancy() == 1.0 && Kernels("barriers").Occupancy() == 0.125);
  GPUPROF_CHECK(trace,
                Kernels("clustered").Occupancy() == 0.5 && Kernels("node").Occupancy() == 0.25);
}

TEST_CASE("occupancy is unknown where CUDA could not be asked") {
  UseStandin();
  const standin::Kernel kernel = WithBlocksPerSm("barriers", 1);
  const standin::Graph early = standin::Instantiate({{Node::kKernel, kernel}});
  const auto launch = [&] { standin::Launch(kernel); };
  const Expectation high = Kernels().Occupancy() >= 0.5;
  CHECK(Outcome(Profile([&] { standin::LaunchGraph(early); }), high) == "inconclusive");
  CHECK(Outcome(Profile(launch, Options().SetApiTracing(ApiTracing::kOff)), high) ==
        "inconclusive");
  standin::Fail("cuOccupancyMaxActiveBlocksPerMultiprocessor", 1);
  CHECK(Outcome(Profile(launch), high) == "inconclusive");
}

TEST_CASE("a launch that failed is asked about again, and one that worked is not") {
  UseStandin();
  constexpr char kQuestion[] = "cuOccupancyMaxActiveBlocksPerMultiprocessor";
  standin::Kernel retried = WithBlocksPerSm("retried", 1);
  standin::Kernel unanswered = WithBlocksPerSm("unanswered", 1);
  retried.dynamic_shared_bytes = unanswered.dynamic_shared_bytes = 200 << 10;
  const Trace trace = Profile([&] {
    standin::Fail(kQuestion, 1);
    for (int i = 0; i < 5; ++i) standin::Launch(unanswered);
    retried.result = 1;
    standin::Launch(retried);
    standin::Fail(kQuestion, 0);
    retried.result = 0;
    standin::Launch(retried);
  });
  GPUPROF_CHECK(trace, Kernels("retried").Occupancy() == 0.125);
  CHECK(standin::Calls(kQuestion) == 3);
}

TEST_CASE("the driver is asked once for a kernel, however often it is launched") {
  UseStandin();
  Profile([] {
    for (int i = 0; i < 100; ++i) Launch(1, i % 2 == 0 ? "even" : "odd");
  });
  CHECK(standin::Calls("cuOccupancyMaxActiveBlocksPerMultiprocessor") == 2);
}

void CheckStreams() {
  const standin::Stream early = standin::CreateStream();
  const auto id = static_cast<std::int64_t>(standin::CudaIdOf(early));
  // The second Session must know what only the first was told.
  for (int session = 0; session < 2; ++session) {
    const Trace trace = Profile([&] {
      Launch(1);
      for (int i = 0; i < 2; ++i) LaunchOn(early);
      for (int i = 0; i < 4; ++i) LaunchOn(standin::CreateStream());
      standin::Submit({1, 4096, "cudaMemcpyAsync", early});
      standin::Copy(1, 64);
    });
    GPUPROF_CHECK(trace, Kernels().OnStream(0).Count() == 1 && Copies().OnStream(0).Bytes() == 64);
    GPUPROF_CHECK(trace,
                  Kernels().OnStream(id).Count() == 2 && Copies().OnStream(id).Bytes() == 4096);
    GPUPROF_CHECK(trace, Kernels().OnStream(13).Count() == 2);
    CHECK_HAS(Check(trace, Kernels().OnStream(99).Count() == 0), "stream 99");
  }
}

TEST_CASE("streams go by 0, by CUDA's ids and by the trace's numbers") {
  UseStandin();
  CheckStreams();
}

TEST_CASE("on CUPTI 12.4, streams go by 0, by CUDA's ids and by the trace's numbers") {
  UseStandin(kCupti12_4);
  CheckStreams();
}

TEST_CASE("a stream that is first met in a capture is asked for its id only afterwards") {
  UseStandin();
  const standin::Stream stream = standin::CreateStream();
  standin::BeginCapture(stream);
  const Trace trace = Profile([&] {
    LaunchOn(stream, "captured");
    standin::Submit({1, 64, "cudaMemcpyAsync", stream});
    CHECK_COMPLETE(Profile([] {}));
    standin::EndCapture(stream);
    LaunchOn(stream, "run");
  });
  CHECK(standin::CapturesInvalidated() == 0);
  const auto id = static_cast<std::int64_t>(standin::CudaIdOf(stream));
  GPUPROF_CHECK(trace, Kernels().OnStream(id).Count() == 1 && Copies().Count() == 0);
}

TEST_CASE("each copy of a batch counts") {
  UseStandin();
  const Trace trace = Profile([] {
    standin::Transfer batch{1, 4'096'000, "cudaMemcpyAsync"};
    batch.copies = 1000;
    standin::Submit(batch);
    standin::Copy(1, 64);
  });
  GPUPROF_CHECK(trace, Copies().Count() == 1001 && Copies().Bytes() == 4'096'064);
}

}  // namespace
}  // namespace gpuprof::testing
