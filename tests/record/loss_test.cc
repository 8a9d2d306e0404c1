// Loss that only the recorder can know of.

#include <gpuprof/c.h>

#include <csignal>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a Snapshot beside running work is partial") {
  UseStandin();
  Session session;
  standin::Launch({"spin", 0, true});
  const Trace snapshot = session.Snapshot();
  CHECK_HAS(CoverageOf(snapshot).Of(Source::kCopies), "GPU work was still running");
  CHECK(Outcome(snapshot, Copies().Count() == 0) == "inconclusive");
  standin::FinishKernels();
  GPUPROF_CHECK(session.Stop(), Kernels("spin").Count() == 1 && Copies().Count() == 0);
}

TEST_CASE("ranges that come faster than they can be written are counted", "[concurrency]") {
  UseStandin();
  const Scratch scratch;
  Session session(Options().SetOutput("t").SetDeadline(1s));
  // Both of the recorder's threads are held, so that nothing drains the log.
  StallDisk(true);
  Launch(1);
  REQUIRE_FALSE(session.Snapshot().status().ok());
  standin::Hang("cuptiActivityFlushAll");
  const int flushes = standin::Calls("cuptiActivityFlushAll");
  REQUIRE(Eventually([&] { return standin::Calls("cuptiActivityFlushAll") > flushes; }));
  const std::string long_name(16000, 'x');
  for (int i = 0; i < 6000; ++i) const Range range(long_name);
  StallDisk(false);
  standin::Release();

  const Trace trace = session.Stop();
  const SourceCoverage ranges = CoverageOf(trace).Of(Source::kRanges);
  CHECK_HAS(ranges, "faster than they could be written");
  CHECK(Outcome(trace, Ranges().Count() <= 5999) == "inconclusive");
}

TEST_CASE("ranges past the limit on open ones are counted") {
  UseStandin();
  const Trace trace = Profile([] {
    for (int i = 0; i < 65536 + 7; ++i) gpuprof_push("open");
  });
  CHECK_HAS(CoverageOf(trace).Of(Source::kRanges), "more than 65,536 were open at once");
  CHECK_HAS(CoverageOf(trace).Of(Source::kRanges), "7 records");
  CHECK(Outcome(trace, Ranges().Count() <= 65536) == "inconclusive");
}

TEST_CASE("a trigger that opened no window is loss") {
  UseStandin();
  Session session(Options().SetCapture("range:step"));
  for (int step = 0; step < 2; ++step) {
    standin::Fail("cuptiActivityRegisterCallbacks", step == 1 ? 8 : 0);
    const Range range("step");
    Launch(1);
  }
  const Trace trace = session.Stop();
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "CUPTI ran out of memory");
  CHECK(Outcome(trace, Kernels().Count() <= 1) == "inconclusive");
}

TEST_CASE("work whose token names a range from before the Session may be in any range") {
  UseStandin();
  const Session outer;
  const RangeToken token = Range("request").Token();
  const Trace inner = Profile([&] {
    {
      const Range request("request");
      Launch(1);
    }
    const Range work("work", token);
    standin::Copy(1, 4096);
  });
  CHECK(Outcome(inner, Copies().In("request").Bytes() == 0) == "inconclusive");
  GPUPROF_CHECK(inner, Copies().In("work").Bytes() == 4096 && Kernels().In("request").Count() == 1);
}

TEST_CASE("a flight recorder that was killed leaves a sign beside its file's earlier Session") {
  const Scratch scratch;
  InChild([] {
    standin::Install();
    const Options options = Options().SetOutput("t").SetKeepLast(10s);
    Profile([] { Launch(1); }, options);
    Session killed(options);
    Launch(5);
    std::ignore = killed.Snapshot();  // which waits for the writer
    std::raise(SIGKILL);
  });
  CHECK(Outcome(MustLoad("t"), Kernels().Count() == 1) == "inconclusive");
  CHECK_HAS(Doubts(MustLoad("t")), "this one has not ended");
}

}  // namespace
}  // namespace gpuprof::testing
