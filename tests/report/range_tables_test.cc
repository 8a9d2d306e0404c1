#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using Texts = std::vector<std::string>;

TEST_CASE("the range tree holds all the work where ranges cross") {
  Synthetic t;
  t.Range("first", 0, 400).shape.type = impl::kStartEnd;
  t.Range("second", 200, 900).shape.type = impl::kStartEnd;
  t.Range("inner", 700, 800);
  for (const std::int64_t at : {100, 300, 320, 500, 520, 540, 750, 950})
    t.Kernel("k", at, 1000 + at, 1010 + at);
  const Table tree = MustTabulate(t.Build(), "range_tree");
  CHECK(ColumnOf(tree, "Range") == Texts{"first", "  second", "second", "  inner", "(no range)"});
  CHECK(ColumnOf(tree, "Kernels") == Texts{"3", "2", "4", "1", "1"});
  CHECK(ColumnOf(tree, "Instances") == Texts{"1", "1", "", "1", ""});
}

TEST_CASE("the range tree holds work whose range a filter leaves out") {
  Synthetic t;
  t.Range("step", 0, 100);
  t.Kernel("k", 50, 5000, 6000);
  const Filter later = Filter().Between(std::chrono::microseconds(4), std::chrono::microseconds(7));
  CHECK(At(MustTabulate(t.Build(), "range_tree", later), "step", "Kernels") == "1");
}

TEST_CASE("a kernel in nested ranges of one name counts once") {
  Synthetic t;
  t.Range("merge", 0, 1000);
  t.Range("other", 50, 950);
  t.Range("merge", 100, 900);
  t.Kernel("k", 300, 500, 900);
  const Table table = MustTabulate(t.Build(), "nvtx_kern_sum");
  CHECK(At(table, ":merge", "NVTX Inst") == "2");
  CHECK(At(table, ":merge", "Kern Inst") == "1");
  CHECK(At(table, ":merge", "Total Time (ns)") == "400");
}

TEST_CASE("tables of ranges say how much work is in none") {
  Synthetic t;
  t.Range("step", 0, 100);
  t.Kernel("inside", 50, 1000, 1250);
  const Trace all_inside = t.Build();
  t.Kernel("outside", 200, 2000, 2500);
  t.Copy(1, 8, 300, 3000, 3250);
  for (const char* report : {"range_tree:rows=1", "nvtx_kern_sum", "nvtx_gpu_proj_sum"}) {
    CHECK_HAS(MustTabulate(t.Build(), report),
              "In no range: 1 kernel and 1 memory operation, with 750 ns or 75.0%");
    CHECK_LACKS(MustTabulate(all_inside, report), "In no range");
  }
}

}  // namespace
}  // namespace gpuprof::testing
