// A process under `gpuprof run` that skips its exit handlers still finishes its trace.

#include <csignal>
#include <string>
#include <vector>

#include "tests/record/endings.h"

namespace gpuprof::testing {
namespace {

using Words = std::vector<std::string>;

TEST_CASE("a program that leaves without its exit handlers has a complete trace") {
  const Words flags = GENERATE(Words{}, Words{"--keep-last", "1h"});
  for (const char* way : {"_exit", "_Exit", "quick_exit", "_exit-in-handler"}) {
    CAPTURE(flags, way);
    const Scratch scratch;
    CHECK(RunEndings(flags, {"range", "main", "launch", "work", "7", way, "23"}).code == 23);
    const Trace trace = MustLoad("t.gpuprof");
    CHECK_COMPLETE(trace);
    GPUPROF_CHECK(trace, Kernels("work").In("main").Count() == 7);
  }
}

TEST_CASE("short forked workers keep all their records") {
  const Words flags = GENERATE(Words{}, Words{"--keep-last", "1h"});
  CAPTURE(flags);
  const Scratch scratch;
  Words steps;
  for (int worker = 0; worker < 2; ++worker)
    steps.insert(steps.end(), {"fork", "launch", "sin", "51", "_exit", "0", "end"});
  steps.emplace_back("wait");
  CHECK_LACKS(RunEndings(flags, steps).err, "incomplete");
  CHECK(scratch.Files().size() == 2);
  GPUPROF_CHECK(MustLoad("."), Kernels("sin").Count() == 102);
}

TEST_CASE("a child that leaves by _exit does not end its parent's recording") {
  const Scratch scratch;
  RunEndings({}, {"launch", "work", "1", "fork", "_exit", "0", "end", "wait", "vfork", "launch",
                  "work", "2"});
  GPUPROF_CHECK(MustLoad("."), Kernels().Count() == 3);
}

// With an hour's deadline, the watchdog would end a run that waited for it.
TEST_CASE("_exit does not wait for a kernel that hangs") {
  const Scratch scratch;
  const Words steps = {"launch", "work", "2", "endless", "_exit", "5"};
  CHECK(RunEndings({}, steps, {"GPUPROF_DEADLINE=1h"}).code == 5);
  const Trace trace = MustLoad("t.gpuprof");
  GPUPROF_CHECK(trace, Kernels("work").Count() == 2 && Kernels("endless").Count() == 1);
}

TEST_CASE("_exit does not wait for a CUPTI that hangs") {
  const Scratch scratch;
  const Words steps = {"launch", "work", "2", "hang", "cuptiActivityFlushAll", "_exit", "5"};
  CHECK(RunEndings({}, steps, {"GPUPROF_DEADLINE=1h"}).code == 5);
  CHECK(Outcome(MustLoad("t.gpuprof"), Kernels().Count() == 0) != "passed");
}

TEST_CASE("a trace names the signal that its program died of, and blames no other process") {
  const Scratch scratch;
  const std::string written = TracesShow("Kernels().Count() >= 3");
  const Words steps = {
      "fork", "launch", "child", "1",     "raise", std::to_string(SIGKILL), "end", "wait", "launch",
      "work", "3",      "until", written, "raise", std::to_string(SIGTERM)};
  CHECK(RunEndings({}, steps).code == -SIGTERM);
  REQUIRE(scratch.Files().size() == 2);
  for (const std::string& file : scratch.Files()) {
    const Trace trace = MustLoad(file);
    const bool is_program = Outcome(trace, Kernels("work").Count() >= 3) == "passed";
    const bool names_signal =
        Text(CoverageOf(trace)).find("died of signal 15") != std::string::npos;
    CHECK(names_signal == is_program);
    CHECK_HAS(Doubts(trace), "Its last moments are missing");
  }
}

}  // namespace
}  // namespace gpuprof::testing
