// A Session of many windows: what each leaves out, and how its files rotate.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::uint64_t kLabelled = 1ULL << 32;
constexpr std::uint64_t kLeastLimit = 64 << 10;

void LabelPage(std::uint64_t page, const std::string& label) {
  NameMemory(reinterpret_cast<void*>(kLabelled + page * 4096), 4096, label);
}

void StepThatMigrates(std::uint64_t page) {
  const Range range("step");
  standin::UnifiedMemory(1, kLabelled + page * 4096, 4096, 1);
  Launch(1);
}

std::vector<std::string> FilesOf(const std::string& folder) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    files.push_back(entry.path());
  std::sort(files.begin(), files.end());
  return files;
}

std::uint64_t BytesIn(const std::string& folder) {
  std::uint64_t bytes = 0;
  for (const std::string& file : FilesOf(folder)) bytes += std::filesystem::file_size(file);
  return bytes;
}

TEST_CASE("a window repeats neither the labels, the process nor the ranges before it") {
  UseStandin();
  const Scratch scratch;
  for (std::uint64_t page = 0; page < 5000; ++page)
    LabelPage(page, "buffer " + std::to_string(page));
  Session session(Options().SetCapture("range:step").SetOutput("t"));
  for (int step = 0; step < 20; ++step) StepThatMigrates(7);
  const std::uint64_t before = std::filesystem::file_size("t");
  for (int step = 0; step < 20; ++step) {
    LabelPage(1, step % 2 == 0 ? "even" : "odd");
    for (int i = 0; i < 500; ++i) const Range between("between", i);
    StepThatMigrates(1);
  }
  CHECK((std::filesystem::file_size("t") - before) / 20 < 1000);
  LabelPage(7, "");
  StepThatMigrates(7);
  for (const Trace& trace : {session.Stop(), MustLoad("t")}) {
    CHECK(StateOf(trace, Source::kKernels) == "complete");
    GPUPROF_CHECK(trace, Migrations().Of("buffer 7").Count() == 20);
    GPUPROF_CHECK(trace, Migrations().Of("even").Count() == 10);
    CHECK_HAS(CoverageOf(trace).windows.back().sources[0], "Only a part of the run was captured");
  }
}

TEST_CASE("a label reaches a Session even if another was told of it first") {
  UseStandin();
  Session session(Options().SetCapture("range:step"));
  StepThatMigrates(1);
  LabelPage(1, "late");
  Profile([] {});
  StepThatMigrates(1);
  GPUPROF_CHECK(session.Stop(), Migrations().Of("late").Count() >= 1);
}

TEST_CASE("once a trigger has begun, its file no longer reads as whole", "[concurrency]") {
  UseStandin();
  const Scratch scratch;
  Session session(Options().SetCapture("range:step").SetOutput("t.gpuprof").SetDeadline(1h));
  StepThatMigrates(1);
  GPUPROF_CHECK(MustLoad("t.gpuprof"), Kernels().Count() == 1);
  StallDisk(true);
  std::thread mending([] {
    std::this_thread::sleep_for(200ms);
    StallDisk(false);
  });
  const Range range("step");
  const std::string outcome = Outcome(MustLoad("t.gpuprof"), Kernels().Count() == 1);
  mending.join();
  CHECK(outcome == "inconclusive");
}

TEST_CASE("files rotate under the limit, and read as one process or each alone") {
  UseStandin();
  const Scratch scratch;
  std::filesystem::create_directory("out");
  WriteFile("out/t.part000002.gpuprof", "");
  LabelPage(1, "weights");
  Session session(
      Options().SetCapture("range:step").SetOutput("out/t.gpuprof").SetMaxSize(kLeastLimit));
  constexpr int kSteps = 300;
  std::uint64_t most = 0;
  for (int step = 0; step < kSteps; ++step) {
    StepThatMigrates(1);
    most = std::max(most, BytesIn("out"));
  }
  const Trace returned = session.Stop();
  CHECK(most <= kLeastLimit);
  CHECK(BytesIn("out") > kLeastLimit / 2);
  CHECK_FALSE(std::filesystem::exists("out/t.part000001.gpuprof"));
  // It deletes no file that it did not write.
  CHECK(std::filesystem::remove("out/t.part000002.gpuprof"));

  std::int64_t windows = 0;
  for (const std::string& file : FilesOf("out")) {
    const Trace part = MustLoad(file);
    const auto held = static_cast<std::int64_t>(CoverageOf(part).windows.size());
    GPUPROF_CHECK(part, Kernels().Count() == held && Migrations().Of("weights").Count() == held);
    windows += held;
  }
  CHECK(windows < kSteps);
  for (const Trace& trace : {returned, MustLoad("out")}) {
    GPUPROF_CHECK(trace, Kernels().In("step").Count() == windows);
    CHECK(MustTabulate(trace, "rank_sum").rows.size() == 1);
    CHECK_HAS(Summary(trace), "its oldest files are deleted");
    CHECK_HAS(Check(trace, Kernels().Count() < kSteps),
              "only for the " + std::to_string(windows) + " windows in these files");
  }
  // The present file is still this process's own.
  REQUIRE_OK(Profile([] {}, Options().SetOutput("out/t.gpuprof")).status());
}

TEST_CASE("a window that is larger than the limit is cut, and says so") {
  UseStandin();
  const Scratch scratch;
  Session session(Options().SetCapture("range:step").SetOutput("out/").SetMaxSize(kLeastLimit));
  {
    const Range range("step");
    standin::Flood(200000);
  }
  CHECK_HAS(session.Stop().status(), "did not fit under the limit");
  CHECK(BytesIn("out") <= kLeastLimit);
  CHECK_HAS(CoverageOf(MustLoad("out")).Of(Source::kKernels), "GPUPROF_MAX_SIZE");
}

}  // namespace
}  // namespace gpuprof::testing
