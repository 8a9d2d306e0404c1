// Under `gpuprof run`, what a flight recorder has kept is in its file whatever ends the process.

#include <csignal>
#include <string>
#include <vector>

#include "tests/record/endings.h"

namespace gpuprof::testing {
namespace {

using Words = std::vector<std::string>;

// Launches five kernels named "last" in the range "main", and waits until the file has them.
Words WorkAndThen(const Words& ending) {
  Words steps = {"range",
                 "main",
                 "launch",
                 "last",
                 "5",
                 "until",
                 TracesShow(R"(Kernels("last").In("main").Count() >= 5)")};
  steps.insert(steps.end(), ending.begin(), ending.end());
  return steps;
}

void CheckLastWorkSurvived(const std::string& path) {
  const Trace trace = MustLoad(path);
  GPUPROF_CHECK(trace, Kernels("last").In("main").Count() >= 5);
  CHECK(Outcome(trace, Kernels("last").Count() == 5) == "inconclusive");
  CHECK_HAS(Doubts(trace), "Its last moments are missing");
}

TEST_CASE("a flight recorder survives every signal, and its trace names it") {
  const int signal = GENERATE(SIGINT, SIGTERM, SIGHUP, SIGABRT, SIGSEGV, SIGKILL);
  CAPTURE(signal);
  const Scratch scratch;
  const Finished run =
      RunEndings({"--keep-last", "1h"}, WorkAndThen({"raise", std::to_string(signal)}));
  CHECK(run.code == -signal);
  CHECK_HAS(run.err, "died of signal " + std::to_string(signal));
  REQUIRE(scratch.Files() == Words{"t.gpuprof"});
  CheckLastWorkSurvived("t.gpuprof");
}

TEST_CASE("a flight recorder survives Ctrl-C, a raw exit, and the death of run itself") {
  const Words ending = GENERATE(
      Words{"to-group", std::to_string(SIGINT)}, Words{"to-parent", std::to_string(SIGTERM)},
      Words{"exit_group", "3"}, Words{"to-parent", std::to_string(SIGKILL)},
      Words{"to-group", std::to_string(SIGKILL)});
  CAPTURE(ending);
  const Scratch scratch;
  RunEndings({"--keep-last", "1h"}, WorkAndThen(ending));
  REQUIRE(scratch.Files() == Words{"t.gpuprof"});
  CheckLastWorkSurvived("t.gpuprof");
}

TEST_CASE("run points to stats for a trace that is too large for it") {
  const Scratch scratch;
  const Finished run = RunEndings({}, {"launch", "k", "100000"}, {"GPUPROF_READ_LIMIT=1MiB"});
  CHECK(run.code == 0);
  CHECK_HAS(run.err, "Use `gpuprof stats`, which reads it in slices.");
}

TEST_CASE("every rank's flight recorder survives the killing of a whole job") {
  const Scratch scratch;
  const std::string job = R"(
    for rank in 0 1 2 3; do
      OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=4 \
        "$0" range main launch last 5 until "$1" to-group 9 &
    done; wait)";
  Run({"setsid", Built("bin/gpuprof"), "run", "--keep-last", "1h", "-o", "t.gpuprof", "sh", "-c",
       job, Built("bin/endings"), TracesShow(R"(Kernels().In("main").Count() >= 20)")});
  REQUIRE(scratch.Files() ==
          Words{"t.rank0.gpuprof", "t.rank1.gpuprof", "t.rank2.gpuprof", "t.rank3.gpuprof"});
  for (const std::string& file : scratch.Files()) CheckLastWorkSurvived(file);
}

TEST_CASE("a child's flight recorder goes on after run has ended and renamed its file") {
  const Scratch scratch;
  WriteFile("t.gpuprof", "");
  const Words steps = {
      "fork", "launch", "first", "1", "until", "test -e go", "range",
      "main", "launch", "last",  "5", "end",   "until",      TracesShow("Kernels().Count() >= 1")};
  RunEndings({"--keep-last", "1h", "--overwrite"}, steps);
  WriteFile("go", "");
  const std::string ended = TracesShow(R"(Kernels("last").Count() == 5)");
  CHECK(Eventually([&] { return Run({"sh", "-c", ended}).code == 0; }));
  CHECK(scratch.Files() == Words{"go", "t.gpuprof"});
}

TEST_CASE("a killed flight recorder has let old work go, but not its open ranges and labels") {
  const Scratch scratch;
  const std::string has_old = TracesShow(R"(Kernels("old").Count() >= 1)");
  const std::string has_last = TracesShow(
      R"(Kernels("last").In("main").Count() >= 5 && Migrations().Of("weights").Count() >= 1)");
  Words steps = {"range", "main", "launch", "old", "1", "label", "weights", "until", has_old};
  // Another inode shows that the file has been rewritten without its old chunks.
  steps.insert(steps.end(), {"until", "ln t.gpuprof first"});
  steps.insert(steps.end(), {"busy-until", "! test t.gpuprof -ef first"});
  steps.insert(steps.end(), {"launch", "last", "5", "migrate", "until", has_last});
  steps.insert(steps.end(), {"raise", std::to_string(SIGKILL)});
  CHECK(RunEndings({"--keep-last", "1h"}, steps, {"GPUPROF_MEMORY_CAP=64KiB"}).code == -SIGKILL);
  CheckLastWorkSurvived("t.gpuprof");
  const Trace trace = MustLoad("t.gpuprof");
  GPUPROF_CHECK(trace, Migrations().Of("weights").Bytes() >= 4096);
  CHECK(Outcome(trace, Kernels("old").Count() >= 1) == "inconclusive");
}

TEST_CASE("a killed helper's flight recorder casts no doubt, and a killed worker's does") {
  const Scratch scratch;
  RunProgram({"--keep-last", "1h", "-o", "helper/"}, {"idle-helper", std::to_string(SIGKILL)});
  GPUPROF_CHECK(MustLoad("helper"), Kernels().Count() == 1);
  RunProgram({"--keep-last", "1h", "-o", "worker/"}, {"lost-worker"});
  CHECK(Outcome(MustLoad("worker"), Kernels().Count() == 1) == "inconclusive");
}

TEST_CASE("run removes the next file of a flight recorder that was killed while writing it") {
  const Scratch scratch;
  RunEndings({"--keep-last", "1h"},
             WorkAndThen({"until", "touch .t.gpuprof.next", "raise", std::to_string(SIGKILL)}));
  CHECK(scratch.Files() == Words{"t.gpuprof"});
}

}  // namespace
}  // namespace gpuprof::testing
