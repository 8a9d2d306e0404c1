#include <gpuprof/diff.h>

#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("diff shows every change, and fails on regressions only") {
  const Scratch scratch;
  Save(Step({{"a", 1000}, {"b", 1000}, {"c", 1000}}), "old");
  Save(Step({{"a", 1050}, {"b", 500}, {"d", 900}}), "better");
  Save(Step({{"a", 1200}, {"b", 100}, {"c", 1000}}), "slower");
  Save(Step({{"a", 1000}, {"b", 1000}, {"c", 1000}, {"extra", 1000}}), "more");
  const std::string table = Gpuprof({"diff", "old", "better", "-f", "csv"}).out;
  for (const char* row :
       {"grew,kernel,1,1,1000,1050,5.0,,,a", "shrank,kernel,1,1,1000,500,-50.0,,,b",
        "vanished,kernel,1,0,1000,0,-100.0,,,c", "appeared,kernel,0,1,0,900,,,,d",
        "shrank,range GPU work,3,3,3000,2450,-18.3,,,step"}) {
    CHECK_HAS(table, row);
  }
  const auto code = [](const char* path) {
    return Gpuprof({"diff", "old", path, "--threshold", "10%"}).code;
  };
  CHECK(code("old") == 0);
  CHECK(code("better") == 0);
  CHECK(code("slower") == 1);
  CHECK(code("more") == 1);
  CHECK(Gpuprof({"diff", "old", "slower"}).code == 0);
  WriteFile("cut", ReadFile("old").substr(0, ReadFile("old").size() - 1));
  CHECK(code("cut") == 3);
}

TEST_CASE("diff sees bytes grow when counts and times do not") {
  const Scratch scratch;
  const auto save = [](const char* path, std::uint64_t copied, std::uint64_t migrated) {
    Synthetic t;
    t.Copy(1, copied, 10, 100, 200);
    t.Um(impl::kUmToDevice, 0x10000, migrated, 300, 400);
    Save(t, path);
  };
  save("old", 1000, 4096);
  save("copies", 2000, 4096);
  save("migrates", 1000, 8192);
  const auto diff = [](const char* from, const char* to) {
    return Gpuprof({"diff", from, to, "--threshold", "10", "-f", "csv"});
  };
  CHECK_HAS(diff("old", "copies").out, "grew (regression),memory,1,1,100,100,0.0,1000,2000,");
  CHECK_HAS(diff("old", "migrates").out, "grew (regression),migration,1,1,100,100,0.0,4096,8192,");
  CHECK_HAS(diff("copies", "old").out, "shrank,memory");
  CHECK(diff("old", "copies").code == 1);
  CHECK(diff("copies", "old").code == 0);
}

TEST_CASE("diff sees the work of a range that outlasts its parent") {
  const auto trace = [](std::int64_t ns) {
    Synthetic t;
    t.Range("a", 0, 100).shape.type = impl::kStartEnd;
    t.Range("b", 50, 200).shape.type = impl::kStartEnd;
    t.Kernel("late", 150, 1000, 1000 + ns);
    return t.Build();
  };
  const Comparison comparison = *Diff(trace(100), trace(300), {10});
  CHECK(comparison.outcome == Comparison::Outcome::kRegression);
  CHECK(At(comparison.table, "b", "Kind") == "range GPU work");
  CHECK(At(comparison.table, "b", "New Time (ns)") == "300");
}

}  // namespace
}  // namespace gpuprof::testing
