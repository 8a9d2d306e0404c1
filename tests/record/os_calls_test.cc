#include <gpuprof/summary.h>

#include <string>
#include <vector>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

Finished RunBlocking(const char* what, std::vector<std::string> flags = {"--osrt"}) {
  flags.insert(flags.begin(), {"run", "-q", "-o", "t"});
  flags.insert(flags.end(), {"--", Built("bin/blocking_calls"), what});
  return Gpuprof(flags);
}

TEST_CASE("run --osrt records the calls that hold up a thread") {
  const Scratch scratch;
  REQUIRE(RunBlocking("known").code == 0);
  const Trace trace = MustLoad("t");
  CHECK(StateOf(trace, Source::kOsCalls) == "complete");
  const Table table = MustTabulate(trace, "osrt_sum");
  INFO(Text(table));
  CHECK(At(table, "usleep", "Num Calls") == "3");
  CHECK(std::stoll(At(table, "usleep", "Min (ns)")) >= 10'000'000);
  for (const char* call : {"poll", "futex", "pthread_cond_timedwait", "pthread_mutex_lock"})
    CHECK(std::stoll(At(table, call, "Max (ns)")) >= 19'000'000);
  // gpuprof's own threads wait in this one, and the program's do not.
  CHECK_LACKS(table, "pthread_cond_clockwait");
  CHECK_HAS(Gpuprof({"dump", "t"}).out, R"({"type":"os_call")");

  // A filtered export is read from its tables.
  REQUIRE(Gpuprof({"export", "t", "--time", "0/60s", "-o", "t.sqlite"}).code == 0);
  CHECK(Gpuprof({"stats", "t.sqlite", "-r", "osrt_sum", "-f", "csv"}).out ==
        Render(table, {Format::kCsv}));
}

TEST_CASE("OS calls are off by default, and unavailable where nothing was preloaded") {
  const Scratch scratch;
  SECTION("off") {
    REQUIRE(RunBlocking("known", {}).code == 0);
    CHECK(StateOf(MustLoad("t"), Source::kOsCalls) == "off");
    CHECK_HAS(MustTabulate(MustLoad("t"), "osrt_sum"), "--osrt");
  }
  SECTION("a launcher clears LD_PRELOAD") {
    const std::string program = Built("bin/blocking_calls");
    REQUIRE(Gpuprof({"run", "--osrt", "-o", "t", "--", "env", "-u", "LD_PRELOAD", program}).code ==
            0);
    CHECK(StateOf(MustLoad("t"), Source::kOsCalls) == "unavailable");
    CHECK_HAS(MustTabulate(MustLoad("t"), "osrt_sum"), "LD_PRELOAD");
  }
}

TEST_CASE("run --osrt leaves signals, cancellation and fork alone") {
  const Scratch scratch;
  const auto [what, output] = GENERATE(table<const char*, const char*>({
      {"signals", "interrupted 1\nerrno kept 2000\njumped out\n"},
      {"cancel", "destructor ran\ncancelled 1\ndestructor ran\ncancelled 1\n"},
      {"fork", "statuses 190, shell 7\n"},
  }));
  const Finished run = RunBlocking(what);
  CHECK(run.code == 0);
  CHECK(run.out == output);
  CHECK(StateOf(MustLoad("t"), Source::kOsCalls) == "complete");
}

TEST_CASE("a helper's OS calls do not earn it a trace") {
  const Scratch scratch;
  REQUIRE(RunBlocking("helper").code == 0);
  CHECK(scratch.Files() == std::vector<std::string>{"t"});
}

}  // namespace
}  // namespace gpuprof::testing
