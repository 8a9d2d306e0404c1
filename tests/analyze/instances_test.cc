// Skip, Count, During and OnThread in a Filter.

#include <gpuprof/summary.h>

#include <algorithm>

#include "absl/strings/str_join.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

// The names of the selected kernels, in the order of the alphabet.
std::string KernelsUnder(const Trace& trace, const Filter& filter) {
  std::vector<std::string> names =
      ColumnOf(MustTabulate(trace, "cuda_gpu_kern_sum", filter), "Name");
  std::sort(names.begin(), names.end());
  return absl::StrJoin(names, "");
}

std::string RefusalOf(const Trace& trace, const Filter& filter) {
  return Tabulate(trace, "cuda_gpu_kern_sum", filter).status().ToString();
}

// A step for each letter, with a kernel of that name that runs long after.
Synthetic LetteredSteps(const std::string& letters) {
  Synthetic t;
  std::int64_t at = 0;
  for (const char letter : letters) {
    at += 1000;
    t.Range("step", at, at + 500);
    t.Kernel({letter}, at + 100, at + 10000, at + 10100);
  }
  return t;
}

TEST_CASE("Skip and Count choose instances by the order of their beginnings") {
  Synthetic t = LetteredSteps("abcd");
  t.Range("step", 10, 10).shape.type = impl::kMark;
  t.entries[0].shape.flags |= impl::kRangeNumbered;
  t.entries[0].row.value = 7;
  const Trace trace = t.Build();
  CHECK(KernelsUnder(trace, Filter().In("step").Skip(0)) == "abcd");
  CHECK(KernelsUnder(trace, Filter().In("step").Skip(1)) == "bcd");
  CHECK(KernelsUnder(trace, Filter().In("step").Count(1)) == "a");
  CHECK(KernelsUnder(trace, Filter().In("step").Count(2).Skip(1)) == "bc");
  CHECK(KernelsUnder(trace, Filter().In("step").Skip(3).Count(INT64_MAX)) == "d");
  CHECK_HAS(MustTabulate(trace, "cuda_gpu_kern_sum", Filter().In("step").Skip(3).Count(2)),
            "has only 4 instances, which leaves 1");
  CHECK_HAS(RefusalOf(trace, Filter().In("step").Skip(4)), "\"step\" has 4 instances");
  CHECK_HAS(RefusalOf(trace, Filter().In("step").Skip(-1)), "Skip cannot be -1");
  CHECK_HAS(RefusalOf(trace, Filter().In("step").Count(0)), "Count cannot be 0");
  CHECK_HAS(RefusalOf(trace, Filter().Skip(1).In("step")), "no range was named");
}

TEST_CASE("A recursive range is one instance, and ranges that overlap are two") {
  Synthetic t = LetteredSteps("ac");
  t.Range("inner", 1200, 1450);
  t.Range("step", 1250, 1400);
  t.Kernel("b", 1300, 20000, 20100);
  t.Range("step", 2400, 2900).shape.type = impl::kStartEnd;
  t.Kernel("d", 2800, 21000, 21100);
  const Trace trace = t.Build();
  CHECK(KernelsUnder(trace, Filter().In("step").Count(1)) == "ab");
  CHECK(KernelsUnder(trace, Filter().In("step").Skip(1)) == "cd");
  CHECK(KernelsUnder(trace, Filter().In("step").Skip(2)) == "d");
}

TEST_CASE("Threads share one count of instances, and each process has its own") {
  Synthetic t = LetteredSteps("ac");
  t.process.threads = {{2, "loader"}};
  t.Range("step", 1600, 1900, 2);
  t.Kernel("b", 1700, 20000, 20100, 2);
  t.Range("fetch", 2050, 2400, 2);
  t.Kernel("x", 2200, 21000, 21100, 2);
  const Trace trace = t.Build();
  CHECK(KernelsUnder(trace, Filter().In("step").Skip(1)) == "bc");
  CHECK(KernelsUnder(trace, Filter().During("step").Skip(2)) == "cx");
  CHECK(KernelsUnder(trace, Filter().OnThread("load*")) == "bx");
  CHECK(KernelsUnder(trace, Filter().OnThread(1)) == "ac");
  CHECK_HAS(RefusalOf(trace, Filter().OnThread("looder")), "\"loader\"");

  Synthetic other = LetteredSteps("yz");
  other.process.pid = t.process.pid + 1;
  std::vector<impl::Segment> both = t.Segments();
  for (const impl::Segment& segment : other.Segments()) both.push_back(segment);
  CHECK(KernelsUnder(impl::Storage::MakeTrace(both), Filter().In("step").Skip(1)) == "bcz");
}

TEST_CASE("An instance that the recording began in is the first") {
  Synthetic t = LetteredSteps("ab");
  t.window.keep_all = false;
  t.window.begin_ns = Synthetic::kOrigin + 1050;
  CHECK(KernelsUnder(t.Build(), Filter().In("step").Skip(1)) == "b");
}

TEST_CASE("check takes the range flags, and lost ranges put its instances in doubt") {
  const Scratch scratch;
  Synthetic t = LetteredSteps("abb");
  Save(t, "whole");
  t.window.Add({impl::Bit(Source::kRanges), CoverageState::kPartial, "A range was lost."});
  Save(t, "lossy");
  const auto code = [](const char* path, const char* expectation, std::vector<std::string> words) {
    words.insert(words.begin(), {"check", path, "-e", expectation});
    return Gpuprof(words).code;
  };
  const char* each = R"(Kernels("b").Each("step").Count() == 1)";
  CHECK(code("whole", each, {}) == 1);
  CHECK(code("whole", each, {"--range", "step", "--skip", "1"}) == 0);
  CHECK(code("whole", each, {"--during", "step", "--skip", "1"}) == 0);
  CHECK(code("whole", "Kernels().Count() == 1", {"--range", "step", "--during", "--count=1"}) == 0);
  CHECK(code("whole", "Kernels(\"a\").Count() == 0", {"--range", "step", "--count", "1"}) == 1);
  CHECK(code("lossy", "Kernels(\"a\").Count() == 0", {"--range", "step", "--count", "1"}) == 3);
  CHECK(code("whole", each, {"--range", "step", "--skip", "3"}) == 2);

  const auto refusal = [](std::vector<std::string> words) {
    words.insert(words.begin(), {"stats", "whole"});
    return Gpuprof(words).err;
  };
  CHECK_HAS(refusal({"--skip", "1"}), "Name it with --range");
  CHECK_HAS(refusal({"--range", "step", "--skip", "-1"}), "--skip cannot be \"-1\"");
  CHECK_HAS(refusal({"--range", "step", "--count", "0"}), "would keep nothing");
  CHECK_HAS(refusal({"--during"}), "--during names no range");
  CHECK_HAS(refusal({"--range", "step", "--during", ""}), "--during cannot be empty");
  CHECK(refusal({"--range", "step", "--during", "-r", "nvtx_sum"}).empty());
  CHECK(Gpuprof({"stats", "--range", "step", "--during", "whole"}).code == 0);
}

}  // namespace
}  // namespace gpuprof::testing
