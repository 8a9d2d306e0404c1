#include <filesystem>

#include "lib/report/catalog.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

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

TEST_CASE(
    "a table names the device that never occurred, and is whole within the recording's filter") {
  Synthetic t = Step({{"forward", 10}});
  CHECK_HAS(MustTabulate(t.Build(), "cuda_gpu_kern_sum", Filter().OnDevice(9)), "device 9");
  t.window.kernel_filter = "forward";
  t.window.Add({impl::Bit(Source::kKernels), CoverageState::kPartial,
                "Kernels that do not match \"forward\" were left out.", "", 3});
  CHECK(MustTabulate(t.Build(), "cuda_gpu_kern_sum").state == CoverageState::kPartial);
  CHECK(MustTabulate(t.Build(), "cuda_gpu_kern_sum", Filter().Kernel("forward")).state ==
        CoverageState::kComplete);
}

TEST_CASE("an empty value is a mistake, and never turns a flag off") {
  const Scratch scratch;
  for (const std::vector<std::string>& words : std::vector<std::vector<std::string>>{
           {"diff", kKnown, kKnown, "--threshold", ""},
           {"stats", kKnown, "--range", ""},
           {"stats", kKnown, "-r", ""},
           {"dump", kKnown, "--device", ""},
           {"check", kKnown, "-e", "Memsets().Count() == 1", "--junit", ""}}) {
    const Finished run = Gpuprof(words);
    CHECK(run.code == 2);
    CHECK_HAS(run.err, "cannot be empty");
  }
  for (const char* threshold : {"inf", "nan", "%", " ", "-1"})
    CHECK(Gpuprof({"diff", kKnown, kKnown, "--threshold", threshold}).code == 2);
}

TEST_CASE("a check that cannot be made replaces the last JUnit file with an error") {
  const Scratch scratch;
  constexpr char kTrue[] = "Memsets().Count() == 1";
  WriteFile("junk", "not a trace");
  for (auto [words, message] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"absent", "-e", kTrue}, "No such file"},
           {{"junk", "-e", kTrue}, "not a gpuprof trace"},
           {{kKnown, "-e", "Memsets("}, "-e"},
           {{kKnown, "--budget", "absent"}, "No such file"},
           {{kKnown, "-e", ""}, "cannot be empty"},
           {{kKnown, "-e", kTrue, "--bogus"}, "--bogus"},
           {{"-e", kTrue}, "TRACE"}}) {
    CAPTURE(words);
    REQUIRE(Gpuprof({"check", kKnown, "-e", kTrue, "--junit", "out.xml"}).code == 0);
    words.insert(words.begin(), {"check", "--junit", "out.xml"});
    CHECK(Gpuprof(words).code == 2);
    CHECK_HAS(ReadFile("out.xml"), "tests=\"1\" failures=\"0\" errors=\"1\"");
    CHECK_HAS(ReadFile("out.xml"), message);
  }
  WriteFile("budget", kTrue);
  CHECK(Gpuprof({"check", "absent", "--budget", "budget", "--junit", "budget"}).code == 2);
  CHECK(ReadFile("budget") == kTrue);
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

}  // namespace
}  // namespace gpuprof::testing
