#include <filesystem>

#include "lib/report/catalog.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

constexpr char kKnown[] = GPUPROF_TEST_DATA "/nsys/known.sqlite";

// Kernels of these names and durations, one after the other in a range.
Synthetic Step(const std::vector<std::pair<std::string, std::int64_t>>& kernels) {
  Synthetic t;
  t.Range("step", 0, 900);
  std::int64_t at = 0;
  for (const auto& [name, ns] : kernels) {
    at += 20;
    t.Kernel(name, at, 1000 * at, 1000 * at + ns);
  }
  return t;
}

void Save(const Synthetic& trace, const std::string& path) { REQUIRE_OK(trace.Build().Save(path)); }

TEST_CASE("stats: help, notes, output files and mistakes") {
  const Scratch scratch;
  for (const impl::ReportSpec& spec : impl::Reports())
    CHECK_HAS(Gpuprof({"stats", "--help"}).out, spec.description);
  const std::string graphs = GPUPROF_TEST_DATA "/nsys/graphs.sqlite";
  const Finished csv = Gpuprof({"stats", graphs, "-r", "um_sum", "-f", "csv"});
  CHECK(ParseCsv(csv.out).size() == 1);
  CHECK_HAS(csv.err, "did not trace it");
  CHECK_HAS(Gpuprof({"stats", "-r", "um_sum", "-f", "json", graphs}).out, "\"coverage\": \"off\"");
  CHECK(Gpuprof({"stats", kKnown, "-r", "cuda_gpu_kern_sum:base", "--range", "inner", "--timeunit",
                 "us", "-o", "k.csv"})
            .out.empty());
  CHECK(ParseCsv(ReadFile("k.csv")).at(1) == std::vector<std::string>{"100.0", "121.537", "5",
                                                                      "24.307", "23.872", "23.808",
                                                                      "26.081", "0.993", "scale"});

  for (const auto& [flags, message] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"-r", "um_summ"}, "Did you mean \"um_sum\"?"},
           {{"--range", "uplaod"}, "Did you mean \"upload\"?"},
           {{"-f", "xml"}, "Choose from column"},
           {{"--time", "1/2"}, "with their units"},
           {{"--time", "2s/1s"}, "ends before"},
           {{"--device", "x"}, "whole number"},
           {{"-o", "x.gpuprof"}, "named like a trace"},
           {{"--bogus"}, "--bogus"}}) {
    std::vector<std::string> words = {"stats", kKnown};
    words.insert(words.end(), flags.begin(), flags.end());
    CHECK(Gpuprof(words).code == 2);
    CHECK_HAS(Gpuprof(words).err, message);
  }
  CHECK_HAS(Gpuprof({"stats", kKnown, "--kernel", "scael"}).out, "Did you mean \"scale\"?");
  CHECK_HAS(
      Gpuprof({"stats", graphs, "-r", "coverage", "--width", "0"}).out,
      "Allocations: off. The nsys capture did not trace it. Capture with --cuda-memory-usage");
  CHECK_HAS(Gpuprof({"stat"}).err, "Did you mean \"stats\"?");
}

TEST_CASE("check: exit codes, budgets and JUnit") {
  const Scratch scratch;
  const auto code = [](const char* expectation) {
    return Gpuprof({"check", kKnown, "-e", expectation}).code;
  };
  CHECK(code("Kernels(\"scale<float*\").In(\"step\").Count() == 35") == 0);
  CHECK(code("Copies().Count() == 0") == 1);
  CHECK(code("Copies().Count( == 0") == 2);
  CHECK(code("Copies().In(\"nope\").Count() == 0") == 2);
  CHECK(code("Allocations().Count() == 0") == 3);
  CHECK(code("# nothing") == 2);
  WriteFile("budget",
            "Memsets().Count() == 1\r\nCopies().Count() < 1\r\nAllocations().Count() == 0\r\n");
  const Finished run = Gpuprof({"check", kKnown, "--budget", "budget", "--junit", "out.xml"});
  CHECK(run.code == 1);
  CHECK_HAS(run.out, "budget:2: FAILED");
  CHECK_HAS(ReadFile("out.xml"), "tests=\"3\" failures=\"1\" errors=\"1\"");
  CHECK_HAS(ReadFile("out.xml"), "name=\"Copies().Count() &lt; 1\"");
}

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

TEST_CASE("no command writes over a trace unasked, whatever its name") {
  const Scratch scratch;
  const std::string name = GENERATE("kept.gpuprof", "kept.json");
  Save(Step({{"k", 10}}), name);
  const std::string before = ReadFile(name);
  for (const std::vector<std::string>& words : std::vector<std::vector<std::string>>{
           {"stats", kKnown, "-o", name},
           {"diff", kKnown, kKnown, "-o", name},
           {"check", kKnown, "-e", "Memsets().Count() == 1", "--junit", name},
           {"export", kKnown, "-o", name}}) {
    const Finished run = Gpuprof(words);
    CHECK(run.code == 2);
    CHECK_HAS(run.err, " a trace");
    CHECK(ReadFile(name) == before);
  }
  CHECK(Gpuprof({"export", kKnown, "-o", name, "--overwrite"}).code == 0);
  CHECK(ReadFile(name) != before);
}

TEST_CASE("1,000 ranks merge exactly, with the worst, the missing and the cut short named") {
  const Scratch scratch;
  std::filesystem::create_directory("job");
  for (int rank = 0; rank < 1000; ++rank) {
    Synthetic t = Step({{"k", rank == 613 ? 9000 : 1000 + rank}});
    t.process.rank = rank;
    t.process.ranks = 1000;
    if (rank == 77)
      t.window.Add({impl::kAllSources, CoverageState::kPartial, "The trace has no end."});
    if (rank != 5 && rank != 6 && rank != 999) Save(t, "job/" + std::to_string(rank) + ".gpuprof");
  }
  const std::string out =
      Run({"sh", "-c", "ulimit -n 64; \"$0\" stats job --width 0", Built("bin/gpuprof")}).out;
  CHECK_HAS(out, "997 of the job's 1000 ranks. Missing: 5-6, 999.");
  CHECK_HAS(out, "The trace has no end. (rank 77)");
  CHECK_HAS(out, "The worst is rank 613");
  // 1000..1999 without 1005, 1006, 1613 and 1999, and with 9000: the 499th of 997 is 1500.
  CHECK(At(MustTabulate(MustLoad("job"), "cuda_gpu_kern_sum"), "k", "Med (ns)") == "1500.0");
  CHECK_HAS(
      Run({"script", "-qec", Built("bin/gpuprof") + " stats job -r nvtx_sum", "/dev/null"}).out,
      "Reading traces: 50%");
  CHECK_LACKS(Gpuprof({"stats", "job"}).err, "Reading");
}

TEST_CASE("timeline draws each record where it belongs") {
  const Scratch scratch;
  Synthetic t;  // 79 columns of 1 us
  t.Range("step", 0, 79000);
  t.Kernel("gemm", 10, 10000, 20000);
  t.Kernel("tiny", 30, 30100, 30200).shape.stream = 8;
  t.Copy(2, 1, 50, 40000, 43000);
  t.window.sources &= ~impl::kUmSources;
  Save(t, "t");
  const std::string out = Gpuprof({"timeline", "t", "--width", "100"}).out;
  const auto lane = [](std::size_t from, const std::string& cells) {
    return "|" + std::string(from, ' ') + cells + std::string(79 - from - cells.size(), ' ') + "|";
  };
  CHECK_HAS(out, "GPU 0 stream 7     " + lane(10, "AAAAAAAAAA"));
  CHECK_HAS(out, "GPU 0 stream 8     " + lane(30, "b"));
  CHECK_HAS(out, "copies             " + lane(40, "<<<"));
  CHECK_HAS(out, "migrations          off");
  CHECK_HAS(out, "A  kernel gemm");
  CHECK_HAS(Gpuprof({"timeline", "t", "--width", "100", "--time", "10us/20us"}).out,
            lane(0, std::string(79, 'A')));
  CHECK_HAS(Gpuprof({"timeline", "t", "--range", "step/1"}).err, "occurred 1 time");

  const auto on_terminal = [](const char* variable) {
    return Run({variable, "TERM=xterm", "script", "-qec", Built("bin/gpuprof") + " timeline t",
                "/dev/null"})
        .out;
  };
  CHECK_HAS(on_terminal("NO_COLOR="), "\033[3");
  CHECK_LACKS(on_terminal("NO_COLOR=1"), "\033[3");
  CHECK(out.find('\033') == std::string::npos);
}

TEST_CASE("timeline draws an allocation as address against time") {
  const Scratch scratch;
  Synthetic t;
  t.Label("state", 0x10000, 8192, 0);
  t.Um(impl::kUmToDevice, 0x10000, 8192, 1000, 2000);
  t.Um(impl::kUmToHost, 0x11000, 4096, 11000, 12000);
  t.Um(impl::kUmToHost, 0x10000, 4096, 25000, 26000);
  Save(t, "t");
  const std::string out = Gpuprof({"timeline", "t", "--memory", "state", "--width", "40"}).out;
  CHECK_HAS(out,
            "+4 KiB       |>#########<..............|\n+0 B         |>#######################<|");
  CHECK_HAS(Gpuprof({"timeline", "t", "--memory", "stat"}).err, "Did you mean \"state\"?");
}

TEST_CASE("a failed export leaves no half-written file, and keeps the old one") {
  const Scratch scratch;
  for (const std::string name : {"x.pftrace", "x.json", "x.sqlite", "x.gpuprof"}) {
    WriteFile(name, "old");
    CHECK(Run({"sh", "-c", "ulimit -f 4; \"$0\" export \"$1\" -o \"$2\"", Built("bin/gpuprof"),
               kKnown, name})
              .code == 2);
    CHECK(ReadFile(name) == "old");
  }
  CHECK(scratch.Files().size() == 4);
  CHECK_HAS(Gpuprof({"export", kKnown, "-o", "x.txt"}).err, "names no format");
  CHECK_HAS(Gpuprof({"export", "x.sqlite", "-o", "./x.sqlite"}).err, "also an input");
}

TEST_CASE("an SQLite export keeps coverage, so what was partial does not pass after it") {
  const Scratch scratch;
  Synthetic t = Step({{"k", 10}});
  t.window.Add({impl::Bit(Source::kCopies), CoverageState::kPartial, "Copies were lost."});
  Save(t, "t");
  REQUIRE(Gpuprof({"export", "t", "-o", "t.sqlite"}).code == 0);
  CHECK(Gpuprof({"check", "t.sqlite", "-e", "Kernels().In(\"step\").Count() == 1"}).code == 0);
  CHECK_HAS(Gpuprof({"check", "t.sqlite", "-e", "Copies().Count() == 0"}).out, "Copies were lost.");
  CHECK_HAS(Gpuprof({"stats", "t.sqlite"}).out, "recorded by gpuprof");
}

}  // namespace
}  // namespace gpuprof::testing
