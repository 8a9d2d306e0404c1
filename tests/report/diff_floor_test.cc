// diff under filters, with a floor, and for counts alone.

#include <gpuprof/diff.h>

#include <functional>

#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::int64_t kMicrosecond = 1000;

// In microseconds.
struct StepTimes {
  std::int64_t gemm = 1000;
  std::int64_t tiny = 2;
  std::int64_t allocating = 1;  // before the first launch, with the GPU idle
  std::int64_t sleeping = 10;   // likewise, in no call
  int tiny_launches = 1;
};

// Ten steps, each of which waits for its kernels. `alter` changes the one with that number.
Trace TenSteps(const std::function<void(int, StepTimes&)>& alter = [](int, StepTimes&) {}) {
  Synthetic t;
  std::int64_t now = 0;
  const auto pass = [&](std::int64_t us) { return now += us * kMicrosecond; };
  for (int step = 0; step < 10; ++step) {
    StepTimes times;
    alter(step, times);
    const std::int64_t begin = pass(1);
    impl::Row& allocation = t.Call("cudaMalloc_v3020", now + 1).row;
    allocation.end = Synthetic::kOrigin + pass(times.allocating);
    const std::int64_t launch = pass(times.sleeping);
    t.Kernel("gemm", launch, launch + 500, pass(times.gemm) + 500);
    for (int i = 0; i < times.tiny_launches; ++i) {
      const std::int64_t start = now + 500;
      t.Kernel("tiny", launch + 20 * (i + 1), start, pass(times.tiny) + 500);
    }
    impl::Row& wait = t.Call("cudaDeviceSynchronize_v3020", launch + 400).row;
    wait.end = Synthetic::kOrigin + pass(1);
    t.Range("step", begin, now);
  }
  return t.Build();
}

DiffOptions ForCi() { return {10, 1, false, false, Filter().In("step")}; }

// "pass", "inconclusive", or the name of the regression on top.
std::string TopRegression(const Trace& before, const Trace& after,
                          const DiffOptions& options = ForCi()) {
  const Result<Comparison> result = Diff(before, after, options);
  REQUIRE_OK(result.status());
  if (result->outcome == Comparison::Outcome::kInconclusive) return "inconclusive";
  if (result->outcome == Comparison::Outcome::kNoRegression) return "pass";
  CHECK_HAS(ColumnOf(result->table, "Change").at(0), "(regression)");
  return ColumnOf(result->table, "Name").at(0);
}

TEST_CASE("diff's floor ignores small changes, and puts the cause of a large one on top") {
  const Trace old = TenSteps();
  const Trace small = TenSteps([](int, StepTimes& times) { times.tiny = 8; });
  CHECK(TopRegression(old, small, {10}) == "tiny");
  CHECK(TopRegression(old, small) == "pass");
  CHECK(TopRegression(old, TenSteps([](int, StepTimes& times) { times.tiny = 20; })) == "tiny");
  CHECK(TopRegression(old, TenSteps([](int, StepTimes& times) { times.gemm = 1200; })) == "gemm");
  CHECK(TopRegression(old, TenSteps([](int, StepTimes& times) { times.gemm = 1090; })) == "pass");
}

TEST_CASE("diff takes one slow instance for noise, but not a change in many") {
  const Trace old = TenSteps();
  const Trace hiccup =
      TenSteps([](int step, StepTimes& times) { times.gemm *= step == 4 ? 9 : 1; });
  CHECK(TopRegression(old, hiccup) == "pass");
  CHECK(At(Diff(old, hiccup, ForCi())->table, "gemm", "Change") == "grew (within spread)");
  const auto drift_too = [](int step, StepTimes& times) { times.gemm = step == 4 ? 9000 : 1020; };
  CHECK(TopRegression(old, TenSteps(drift_too)) == "pass");
  const auto often = [](int step, StepTimes& times) { times.gemm *= step % 3 == 0 ? 2 : 1; };
  CHECK(TopRegression(old, TenSteps(often)) == "gemm");
  // A slow first step in both must not widen the spread so far that it hides the others.
  const auto warming_up_to = [](std::int64_t us) {
    return TenSteps([=](int step, StepTimes& times) { times.gemm = step == 0 ? 5000 : us; });
  };
  CHECK(TopRegression(warming_up_to(1000), warming_up_to(1300)) == "gemm");
}

TEST_CASE("diff judges calls, idle time and wall time only with a floor") {
  const Trace old = TenSteps();
  const Trace sleeps = TenSteps([](int, StepTimes& times) { times.sleeping = 60; });
  const Trace allocates = TenSteps([](int, StepTimes& times) { times.allocating = 50; });
  CHECK(TopRegression(old, sleeps) == "GPU idle time");
  CHECK(TopRegression(old, allocates) == "cudaMalloc");
  CHECK(TopRegression(old, allocates, {10}) == "pass");
  const Table shown = Diff(old, sleeps, {10, {}, false, false, ForCi().filter})->table;
  CHECK(At(shown, "GPU idle time", "Old Time (ns)") == "120000");
  CHECK(At(shown, "GPU idle time", "New Time (ns)") == "620000");
  CHECK(At(shown, "wall time", "New Time (ns)") == "10640000");
  // Without instances, 5% of the wall time could be noise, and 20% is not.
  CHECK(TopRegression(old, allocates, {10, 1}) == "pass");
  const Trace stalls = TenSteps([](int, StepTimes& times) { times.allocating = 200; });
  CHECK(TopRegression(old, stalls, {10, 1}) == "cudaMalloc");
  // The host's time moved into a call, and the clock shows nothing.
  CHECK(TopRegression(sleeps, allocates) == "pass");
}

TEST_CASE("diff lets a fix cost a little where it gains much more") {
  const Trace fixed = TenSteps([](int, StepTimes& times) { times = {20, 20}; });
  CHECK(TopRegression(TenSteps(), fixed) == "pass");
  CHECK(TopRegression(TenSteps(), fixed, {10}) == "tiny");
  const Trace traded = TenSteps([](int, StepTimes& times) { times = {500, 200}; });
  CHECK(TopRegression(TenSteps(), traded) == "tiny");
  // The wall time falls by 9%, which is believed only beside a cause.
  const Trace merged = TenSteps([](int, StepTimes& times) { times = {920, 54}; });
  CHECK(TopRegression(TenSteps([](int, StepTimes& t) {
                        t = {1000, 40, 1, 40, 1};
                      }),
                      merged) == "tiny");
  CHECK(TopRegression(TenSteps([](int, StepTimes& t) {
                        t = {1000, 10, 1, 40, 4};
                      }),
                      merged) == "pass");
}

TEST_CASE("diff compares counts alone on request, and the instances that it is told to") {
  DiffOptions counts{0, {}, true};
  const Trace old = TenSteps();
  CHECK(TopRegression(old, TenSteps([](int, StepTimes& t) { t.gemm = 3000; }), counts) == "pass");
  const Trace warm_up =
      TenSteps([](int step, StepTimes& times) { times.tiny_launches = step == 0 ? 3 : 1; });
  CHECK(TopRegression(old, warm_up, counts) == "tiny");
  counts.filter.In("step").Skip(1);
  CHECK(TopRegression(old, warm_up, counts) == "pass");
  counts.filter.Kernel("typo");
  CHECK(TopRegression(old, warm_up, counts) == "inconclusive");
  counts.filter.Skip(10);
  CHECK_HAS(Diff(old, old, counts).status(), "Old: Skipping 10 leaves nothing");
}

TEST_CASE("diff passes real runs of one program and real fixes, and finds a real cause") {
  const auto run = [](const std::string& name) {
    return MustLoad(GPUPROF_TEST_DATA "/programs/" + name + ".gpuprof");
  };
  DiffOptions options = ForCi();
  // A kernel's loading made the first step of one of the two 50 ms longer.
  CHECK(TopRegression(run("gpt2_3"), run("gpt2_1"), options) == "pass");
  CHECK(TopRegression(run("gpt2_3"), run("gpt2_1"), {10, 1}) == "pass");
  options.filter.Skip(1);
  CHECK(TopRegression(run("gpt2_3"), run("gpt2_1"), options) == "pass");
  // Without TF32, cuBLAS falls back on kernels that use no tensor cores.
  CHECK_HAS(TopRegression(run("gpt2_1"), run("gpt2_notf32"), options), "simt_sgemm");
  const std::string printed =
      Render(Diff(run("gpt2_1"), run("gpt2_notf32"), options)->table, {Format::kMarkdown});
  CHECK_HAS(printed, "simt");
  CHECK_LACKS(printed, "::Params");
  CHECK(TopRegression(run("advice_readmostly"), run("advice_prefetch"), {10, 1}) == "pass");
  CHECK(TopRegression(run("advice_prefetch"), run("advice_readmostly"), {10, 1}) != "pass");
}

TEST_CASE("diff prints few changes for people, and all of them for programs") {
  const Scratch scratch;
  std::vector<std::pair<std::string, std::int64_t>> kernels;
  for (int i = 10; i < 40; ++i) kernels.emplace_back("k" + std::to_string(i), 1000);
  Save(Step(kernels), "old");
  for (auto& [name, ns] : kernels) ns += name == "k25" ? 5000 : 1;
  Save(Step(kernels), "new");
  const auto diff = [](const char* flag) {
    return Gpuprof({"diff", "old", "new", "--threshold", "10", "--floor", "1", flag});
  };
  CHECK(diff("-fmarkdown").code == 1);
  CHECK_HAS(diff("-fmarkdown").out, "| k25");
  CHECK_LACKS(diff("-fmarkdown").out, "k26");
  CHECK_HAS(diff("--all").out, "k26");
  CHECK_HAS(diff("-fcsv").out, "k26");
  CHECK_HAS(Gpuprof({"diff", "old", "new", "--floor", "-1"}).err, "--floor cannot be");
  CHECK_HAS(Gpuprof({"diff", "old", "new", "--floor", "100"}).err, "would hide");
}

}  // namespace
}  // namespace gpuprof::testing
