// What a filter, a total or a misspelt name could hide must not read as a pass.

#include <cstdint>
#include <string>
#include <vector>

#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

struct LoopToCompare {
  int steps = 8;
  std::int64_t kernel_ns = 1000;
  std::string kernel = "gemm";
  std::uint64_t downloaded = 0;  // bytes, by one copy in the first step

  void SaveAs(const std::string& path) const {
    constexpr std::uint32_t kUploadKind = 1;
    constexpr std::uint32_t kDownloadKind = 2;
    Synthetic t;
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::int64_t at = 100 + step * 10000;
      t.Range("step", at, at + 5000);
      t.Copy(kUploadKind, 1000, at + 10, at + 100, at + 200);
      t.Kernel(kernel, at + 50, at + 300, at + 300 + kernel_ns);
      if (step == 0 && downloaded > 0)
        t.Copy(kDownloadKind, downloaded, at + 90, at + 4000, at + 4100);
    }
    Save(t, path);
  }
};

// The exit status, against the loop as it is by default.
int StatusOfDiffTo(const LoopToCompare& after, std::vector<std::string> words) {
  const Scratch scratch;
  LoopToCompare().SaveAs("old");
  after.SaveAs("new");
  words.insert(words.begin(), {"diff", "old", "new", "--threshold", "10"});
  return Gpuprof(words).code;
}

TEST_CASE("diff does not pass slower instances for being fewer") {
  const std::vector<std::string> flags = {"--range", "step", "--floor", "1"};
  CHECK(StatusOfDiffTo({4, 1500}, flags) == 3);
  CHECK(StatusOfDiffTo({4, 1050}, flags) == 0);
  CHECK(StatusOfDiffTo({4, 4000}, flags) == 1);
  CHECK(StatusOfDiffTo({4, 1500}, {"--range", "step", "--floor", "1", "--count", "4"}) == 1);
  CHECK(StatusOfDiffTo({3, 1500}, {"--range", "step", "--counts-only"}) == 0);
}

TEST_CASE("diff does not pass when its filter misses the new trace's GPU work") {
  CHECK(StatusOfDiffTo({8, 2000}, {"--range", "step", "--device", "3"}) == 3);
  CHECK(StatusOfDiffTo({}, {"--range", "step", "--device", "0"}) == 0);
  CHECK(StatusOfDiffTo({8, 2000, "renamed"}, {"--kernel", "gemm"}) == 3);
  CHECK(StatusOfDiffTo({}, {"--kernel", "gemm"}) == 0);
}

TEST_CASE("diff of counts alone catches a new copy by its size") {
  CHECK(StatusOfDiffTo({8, 1000, "gemm", 1 << 30}, {"--counts-only"}) == 1);
  CHECK(StatusOfDiffTo({8, 1000, "gemm", 4}, {"--counts-only"}) == 0);
}

TEST_CASE("a misspelt name does not meet a bound on sampled metrics") {
  const Scratch scratch;
  LoopToCompare().SaveAs("t");
  CHECK(CheckCode("t", R"(Ranges("stpe").DramRead() <= 1_MiB)") == 3);
  CHECK(CheckCode("t", R"(Kernels("gmem").Each("step").Instructions() <= 1000)") == 3);
}

}  // namespace
}  // namespace gpuprof::testing
