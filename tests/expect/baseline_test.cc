#include <gpuprof/baseline.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "absl/strings/str_replace.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

// One kernel, and then steps of one upload and a solve of two kernels. `slower` stretches times.
Synthetic SolverSteps(int steps = 3, std::uint64_t upload_bytes = 4096, std::int64_t slower = 1) {
  Synthetic t;
  t.Kernel("_Z4initv", 10, 50, 60);
  for (std::int64_t at = 1000; at <= 1000 * steps; at += 1000) {
    t.Range("step", at, at + 900);
    t.Copy(1, upload_bytes, at + 20, at + 40, at + 50);
    t.Range("solve", at + 100, at + 800);
    t.Kernel("_Z4axpyIfEvPT_", at + 200, at + 300, at + 300 + 10 * slower);
    t.Kernel("_Z4axpyIfEvPT_", at + 400, at + 500, at + 500 + 10 * slower);
  }
  return t;
}

constexpr char kSolverBaseline[] = R"(# gpuprof baseline 1
# Counts and bytes in each range. GPUPROF_UPDATE_BASELINE=1 rewrites this file.

outside ranges
  kernel init: 1

range "step": 3
  copy host_to_device: 3, 12288 bytes

range "step" > "solve": 3
  kernel axpy<float>: 6
)";

Verdict UpdateBaseline(const Trace& trace, const std::string& path, const Filter& filter = {}) {
  setenv("GPUPROF_UPDATE_BASELINE", "1", 1);
  Verdict verdict = CheckBaseline(trace, path, filter);
  unsetenv("GPUPROF_UPDATE_BASELINE");
  return verdict;
}

TEST_CASE("a missing baseline never passes, and the variable writes it") {
  const Scratch scratch;
  const Trace trace = SolverSteps().Build();
  const Verdict missing = CheckBaseline(trace, "new/step.baseline");
  CHECK(Outcome(missing) == "error");
  CHECK_HAS(missing, "GPUPROF_UPDATE_BASELINE=1");
  CHECK(scratch.Files().empty());

  CHECK(UpdateBaseline(trace, "new/step.baseline").passed());
  CHECK(ReadFile("new/step.baseline") == kSolverBaseline);
  setenv("GPUPROF_BASELINE_DIR", "new", 1);
  GPUPROF_CHECK_BASELINE(SolverSteps(3, 4096, 9).Build(), "step") << "times do not count";
  unsetenv("GPUPROF_BASELINE_DIR");
  CHECK_HAS(internal::CheckNamedBaseline("src/a_test.cu", trace, "step"), "src/step.baseline");
}

TEST_CASE("a failed baseline prints what changed, and nothing else") {
  const Scratch scratch;
  WriteFile("b", kSolverBaseline);
  const Verdict larger = CheckBaseline(SolverSteps(3, 8192).Build(), "b");
  CHECK(larger.failed());
  CHECK_HAS(larger, "range \"step\"\n    copy host_to_device: 3, 12288 bytes -> 3, 24576 bytes\n");
  CHECK_LACKS(larger, "axpy");
  CHECK_HAS(CheckBaseline(SolverSteps(2).Build(), "b"), "instances: 3 -> 2");

  Synthetic swapped = SolverSteps();
  swapped.entries[1].name = "_Z5setupv";
  const Verdict verdict = CheckBaseline(swapped.Build(), "b");
  CHECK_HAS(verdict, "outside ranges\n    kernel init: 1 -> 0\n    kernel setup: 0 -> 1\n");
  CHECK(ReadFile("b") == kSolverBaseline);

  CHECK(UpdateBaseline(SolverSteps().Build(), "in", Filter().In("step")).passed());
  CHECK(CheckBaseline(swapped.Build(), "in", Filter().In("step")).passed());
  CHECK(Outcome(CheckBaseline(swapped.Build(), "in", Filter().In("stpe"))) == "error");
}

TEST_CASE("incomplete data neither passes a baseline nor is written as one") {
  const Scratch scratch;
  Synthetic t = SolverSteps();
  const auto lose = [&](Source source) {
    t.window.gaps.push_back({impl::Bit(source), CoverageState::kPartial, "Lost.", "Retry."});
  };
  SECTION("kernels") { lose(Source::kKernels); }
  SECTION("ranges") { lose(Source::kRanges); }
  SECTION("attribution") { lose(Source::kAttribution); }
  SECTION("copies that are off") { t.window.sources &= ~impl::Bit(Source::kCopies); }
  SECTION("a launch") { t.LoseCall(); }
  SECTION("a size") { t.Copy(1, 0, 5000, 5100, 5200).shape.flags = impl::kUnsized; }
  WriteFile("b", kSolverBaseline);
  for (const Trace& trace : {t.Build(), Trace()}) {
    CHECK(Outcome(CheckBaseline(trace, "b")) == "inconclusive");
    CHECK(Outcome(UpdateBaseline(trace, "b")) == "inconclusive");
    CHECK(Outcome(UpdateBaseline(trace, "c")) == "inconclusive");
  }
  CHECK(scratch.Files() == std::vector<std::string>{"b"});
  CHECK(ReadFile("b") == kSolverBaseline);
}

TEST_CASE("a baseline survives editors, and a damaged one is an error") {
  const Scratch scratch;
  const Trace trace = SolverSteps().Build();
  const auto check_text = [&](const std::string& text) {
    WriteFile("b", text);
    return CheckBaseline(trace, "b");
  };
  const std::string good = kSolverBaseline;
  CHECK(check_text("\xEF\xBB\xBF" + absl::StrReplaceAll(good, {{"\n", " \r\n"}})).passed());
  CHECK(Outcome(check_text("")) == "error");
  CHECK_HAS(check_text(good + "  kernel axpy<float>: 6\n"), "b:12: this is listed twice");
  CHECK_HAS(check_text(good + "  kernel \033[2J: 6\n"), "b:12: the name has a control");
  CHECK_HAS(check_text(good + "<<<<<<< HEAD\n"), "b:12: expected");
  CHECK(UpdateBaseline(trace, "b").passed());
  CHECK(ReadFile("b") == good);

  WriteFile("notes", "mine");
  CHECK(Outcome(UpdateBaseline(trace, "notes")) == "error");
  CHECK(ReadFile("notes") == "mine");
}

TEST_CASE("any name comes back from a baseline, and long ones stay apart") {
  const Scratch scratch;
  const auto named = [](char argument) {
    Synthetic t;
    t.Range("a: 1\n# \"b\" > \xFF", 0, 900);
    t.Kernel("odd\t: 2, 3 bytes\\", 10, 100, 200);
    t.Kernel("_Z1fI99" + std::string(99, argument) + "Evv", 30, 300, 400);
    return t.Build();
  };
  CHECK(UpdateBaseline(named('x'), "b").passed());
  CHECK_HAS(ReadFile("b"), "  kernel f<#");
  CHECK(Outcome(CheckBaseline(named('x'), "b")) == "passed");
  CHECK(Outcome(CheckBaseline(named('y'), "b")) == "failed");
}

TEST_CASE("a baseline says how to get round the ranges that a library leaves open") {
  const Scratch scratch;
  const std::string ddp = GPUPROF_TEST_DATA "/v1/ddp_nccl.gpuprof";
  CHECK_HAS(Gpuprof({"check", ddp, "--baseline", "b", "--update-baseline"}).out, "--range");
  CHECK(Gpuprof({"check", ddp, "--baseline", "b", "--update-baseline", "--range", "step"}).code ==
        0);
}

TEST_CASE("check --baseline has the exit statuses of check") {
  const Scratch scratch;
  Save(SolverSteps(), "same.gpuprof");
  Save(SolverSteps(4), "more.gpuprof");
  Synthetic partial = SolverSteps();
  partial.LoseCall();
  Save(partial, "partial.gpuprof");
  CHECK(Gpuprof({"check", "same.gpuprof", "--baseline", "b"}).code == 2);
  CHECK(Gpuprof({"check", "same.gpuprof", "--baseline", "b", "--update-baseline"}).code == 0);
  CHECK(ReadFile("b") == kSolverBaseline);
  CHECK(Gpuprof({"check", "same.gpuprof", "--baseline", "-", "--update-baseline"}).code == 2);
  CHECK(Gpuprof({"check", "same.gpuprof", "--baseline", "b"}).code == 0);
  CHECK(Gpuprof({"check", "partial.gpuprof", "--baseline", "b"}).code == 3);
  const Finished more = Gpuprof({"check", "more.gpuprof", "--baseline", "b", "--junit", "j.xml"});
  CHECK(more.code == 1);
  CHECK_HAS(more.out, "kernel axpy<float>: 6 -> 8");
  CHECK_HAS(ReadFile("j.xml"), "failures=\"1\"");
  CHECK(
      Gpuprof({"check", "same.gpuprof", "-e", "Kernels().Count() > 0", "--update-baseline"}).code ==
      2);
}

}  // namespace
}  // namespace gpuprof::testing
