#include "lib/base/text.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

// One kernel on stream 7, two on 13 and four on 14.
Synthetic ThreeStreams() {
  Synthetic t;
  std::int64_t at = 0;
  for (const std::uint32_t stream : {7U, 13U, 13U, 14U, 14U, 14U, 14U}) {
    at += 100;
    t.Kernel("k", at, at + 20, at + 30).shape.stream = stream;
  }
  return t;
}

TEST_CASE("OnStream takes 0, CUDA's ids and the trace's own, which come first") {
  Synthetic t = ThreeStreams();
  t.process.streams = {{7, 1, true}, {13, 14, false}, {14, 15, false}};
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Kernels().OnStream(0).Count() == 1);
  GPUPROF_CHECK(trace, Kernels().OnStream(15).Count() == 4);
  GPUPROF_CHECK(trace, Kernels().OnStream(14).Count() == 4);
  CHECK_HAS(Check(trace, Kernels().OnStream(14).Count() == 4), "cudaStreamGetId is 14");
  const Verdict absent = Check(trace, Kernels().OnStream(99).Count() == 0);
  CHECK(absent.passed());
  CHECK_HAS(absent, "No GPU work ran on stream 99. The streams seen are 7, 13, 14.");
}

TEST_CASE("a stream that the list lacks may be any, if calls are missing or the list is full") {
  Synthetic t = ThreeStreams();
  t.process.streams = {{7, 1, true}, {13, 14, false}};
  GPUPROF_CHECK(t.Build(), Kernels().OnStream(15).Count() == 0);
  SECTION("calls were not traced") { t.window.sources &= ~impl::Bit(Source::kApiCalls); }
  SECTION("the list is full") {
    for (std::uint32_t id = 100; t.process.streams.size() < impl::kMaxListedStreams; ++id)
      t.process.streams.push_back({id, id, false});
  }
  CHECK(Outcome(t.Build(), Kernels().OnStream(15).Count() == 0) == "inconclusive");
  GPUPROF_CHECK(t.Build(), Kernels().OnStream(15).Count() <= 4);
}

TEST_CASE("a trace that does not list its streams cannot tell CUDA's ids") {
  const Trace trace = ThreeStreams().Build();
  GPUPROF_CHECK(trace, Kernels().OnStream(13).Count() == 2);
  const Verdict unknown = Check(trace, Kernels().OnStream(15).Count() == 0);
  CHECK(Outcome(unknown) == "inconclusive");
  CHECK_HAS(unknown, "does not say the ids that CUDA gives");
}

TEST_CASE("the default stream is inferred where a trace does not list it") {
  Synthetic t = ThreeStreams();
  SECTION("it is 7 in the first context") {
    GPUPROF_CHECK(t.Build(), Kernels().OnStream(0).Count() == 1);
  }
  SECTION("a blocking copy ran on it") {
    impl::Shape& copy = t.Copy(1, 4, 900, 920, 930, "cudaMemcpy_v3020").shape;
    copy.stream = 13;
    copy.context = 1;
    GPUPROF_CHECK(t.Build(), Kernels().OnStream(0).Count() == 2);
  }
  SECTION("threads may have their own") {
    t.Call("cudaStreamSynchronize_ptsz_v7000", 900);
    CHECK(Outcome(t.Build(), Kernels().OnStream(0).Count() == 1) == "inconclusive");
  }
  SECTION("another context has its own") {
    t.entries.back().shape.context = 2;
    t.entries.back().shape.stream = 20;
    CHECK(Outcome(t.Build(), Kernels().OnStream(0).Count() == 1) == "inconclusive");
  }
}

TEST_CASE("a device that never occurred is named") {
  const Trace trace = ThreeStreams().Build();
  CHECK_HAS(Check(trace, Kernels().OnDevice(9).Count() == 0),
            "no record of device 9. The devices seen are 0.");
  CHECK_LACKS(Check(trace, Copies().OnDevice(0).Count() == 0), "note");
}

TEST_CASE("a range that was open during a capture says where its work went") {
  Synthetic t;
  t.Call("cudaStreamBeginCapture_v10000", 100);
  t.Range("layer", 150, 250);
  t.Call("cudaLaunchKernel_v7000", 200);
  t.Call("cudaStreamEndCapture_v10000", 300);
  t.Range("replay", 350, 450);
  t.Kernel("attention", 400, 500, 600).shape.graph_node = 1;
  t.entries[t.entries.size() - 2].name = "cudaGraphLaunch_v10000";
  const Trace trace = t.Build();
  for (const Records& kernels :
       {Kernels().In("layer"), Kernels().During("layer"), Kernels().Each("layer")})
    CHECK_HAS(Check(trace, kernels.Count() == 0), "\"layer\" was open while a graph was captured");
  CHECK_LACKS(Check(trace, Kernels().In("replay").Count() == 1), "note");
}

TEST_CASE("under a kernel filter, a check on kernels that it wholly keeps is decided") {
  const auto decided = [](const std::string& filter, const std::string& glob) {
    Synthetic t;
    t.Kernel("_ZN2nn7forwardIfEEvv", 100, 200, 300);
    t.window.kernel_filter = filter.find('\\') == std::string::npos ? "" : filter;
    t.window.Add({impl::Bit(Source::kKernels), CoverageState::kPartial,
                  "Kernels that do not match " + impl::Quoted(filter) + " were left out.", "", 5});
    return Check(t.Build(), Kernels(glob).Count() == 1).passed();
  };
  CHECK(decided("forward", "forward"));
  CHECK(decided("forward", "nn::forward<float>"));
  CHECK(decided("for*", "forward"));
  CHECK(decided("for*", "forw*"));
  CHECK(decided("\\forward", "\\forward"));
  CHECK_FALSE(decided("forward", "*"));
  CHECK_FALSE(decided("forward", "for*"));
  CHECK_FALSE(decided("for?ard", "for*ard"));
  CHECK_FALSE(decided("nn::forward", "forward"));
  CHECK_FALSE(decided("forward<float>", "forward"));
}

TEST_CASE("a kernel filter excuses no other loss") {
  Synthetic t;
  t.Kernel("forward", 100, 200, 300);
  t.window.Add({impl::Bit(Source::kKernels), CoverageState::kPartial,
                "Kernels that do not match \"forward\" were left out.", "", 5});
  CHECK(Measure(t.Build(), Kernels("forward").Count()).state == CoverageState::kComplete);
  t.window.Add({impl::Bit(Source::kKernels), CoverageState::kPartial, "Some were lost."});
  CHECK(Outcome(t.Build(), Kernels("forward").Count() == 1) == "inconclusive");
}

}  // namespace
}  // namespace gpuprof::testing
