// Hangs, exits, forks and full disks. A test that hangs is ended by its watchdog, and fails.

#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

Options Impatient() { return Options().SetDeadline(50ms); }

std::int64_t KeptAndLost(const Trace& trace) {
  const std::optional<std::uint64_t> lost = CoverageOf(trace).Of(Source::kKernels).lost;
  REQUIRE(lost.value_or(0) > 0);
  return Measure(trace, Kernels().Count()).at_least.value_or(0) + static_cast<std::int64_t>(*lost);
}

TEST_CASE("Start returns from an enable that never does, and undoes it if it ever does",
          "[concurrency]") {
  UseStandin();
  standin::Hang("cuptiActivityEnable");
  CHECK(Start(Impatient()).code() == StatusCode::kDeadlineExceeded);
  CHECK(Start(Impatient()).code() == StatusCode::kDeadlineExceeded);
  standin::Release();
  REQUIRE(Eventually([] {
    return standin::Calls("cuptiActivityDisable") > 0 &&
           !standin::Enabled(standin::kAllocationKind);
  }));
  GPUPROF_CHECK(Profile([] { Launch(1); }), Kernels().Count() == 1);
}

TEST_CASE("CUPTI 13's per-thread buffers, which crash the host, are off after every attach") {
  UseStandin();
  for (int attach = 0; attach < 2; ++attach) {
    GPUPROF_CHECK(Profile([] { Launch(1); }), Kernels().Count() == 1);
    CHECK_FALSE(standin::PerThreadBuffers());
    REQUIRE_OK(experimental::Detach());
  }
  standin::Fail("cuptiActivitySetAttribute", 27);
  CHECK_HAS(Start(), "cuptiActivitySetAttribute returned");
}

TEST_CASE("Stop returns from a flush that never does, with the earlier data", "[concurrency]") {
  UseStandin();
  Session session(Impatient());
  Launch(3);
  REQUIRE_OK(session.Snapshot().status());
  standin::Hang("cuptiActivityFlushAll");
  Launch(1);
  CHECK(session.Snapshot().status().code() == StatusCode::kDeadlineExceeded);
  const Trace trace = session.Stop();
  CHECK(trace.status().code() == StatusCode::kDeadlineExceeded);
  CHECK(Measure(trace, Kernels().Count()).at_least == 3);
  CHECK(StateOf(trace, Source::kKernels) == "partial");
}

TEST_CASE("with CUPTI stuck, the process exits with its own code and can be interrupted",
          "[concurrency]") {
  const Scratch scratch;
  const auto stuck = [](const char* path) {
    standin::Install();
    Start(Impatient().SetOutput(path));
    standin::Hang("cuptiActivityFlushAll");
    Launch(1);
  };
  CHECK(InChild([&] {
          stuck("t");
          std::thread([] { std::exit(9); }).join();
        }).code == 9);
  CHECK_HAS(CoverageOf(MustLoad("t")).Of(Source::kKernels), "did not answer");
  CHECK(InChild([&] {
          stuck("u");
          kill(getpid(), SIGINT);
          Stop();
        }).code == -SIGINT);
}

TEST_CASE("a kernel that outlasts Stop is pending, and only the outermost Stop forces it out") {
  UseStandin();
  Session outer(Impatient());
  Launch(1);
  standin::Launch({"spin", 0, true});
  CHECK(StateOf(Profile([] { Launch(1); }, Impatient()), Source::kKernels) == "partial");
  standin::FinishKernels();
  GPUPROF_CHECK(outer.Snapshot(), Kernels("spin").TotalTime() > 0ns && Kernels().Count() == 3);

  standin::Launch({"spin", 0, true});
  const Trace trace = outer.Stop();
  GPUPROF_CHECK(trace, Kernels().Count() == 4);
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "pending");
  CHECK(Outcome(trace, Kernels().TotalTime() < 1h) == "inconclusive");
  CHECK(Outcome(trace, Migrations().Count() == 0) == "inconclusive");
}

TEST_CASE("a child that is forked in mid-range is inert", "[concurrency]") {
  UseStandin();
  const Scratch scratch;
  REQUIRE_OK(Start(Options().SetOutput("t")));
  auto range = std::make_unique<Range>("forking");
  Launch(1);
  const Finished child = InChild([&] {
    range.reset();
    const Range own("child");
    NameMemory(&own, 1, "child");
    std::exit(Start().code() == StatusCode::kDisabled && !Stop().status().ok() &&
                      !Session().status().ok()
                  ? 7
                  : 1);
  });
  CHECK(child.code == 7);
  Launch(1);
  range.reset();
  REQUIRE_OK(Stop().status());
  GPUPROF_CHECK(MustLoad("t"), Kernels().In("forking").Count() == 2 && Ranges().Count() == 1);
}

TEST_CASE("exit without Stop closes the file") {
  const Scratch scratch;
  InChild([] {
    standin::Install();
    Start(Options().SetOutput("t"));
    const Range open("open");
    Launch(3);
    std::exit(0);
  });
  GPUPROF_CHECK(MustLoad("t"), Kernels().In("open").Count() == 3);
}

TEST_CASE("after kill -9 the file has what was flushed, and is partial") {
  const Scratch scratch;
  const Finished child = InChild([] {
    standin::Install();
    Start(Options().SetOutput("t"));
    const Range open("open");
    Launch(3);
    Eventually([] { return Check(*Load({"t"}), Kernels().In("open").Count() >= 3).passed(); });
    std::raise(SIGKILL);
  });
  CHECK(child.code == -SIGKILL);
  CHECK(Measure(MustLoad("t"), Kernels().In("open").Count()).at_least == 3);
  CHECK_HAS(CoverageOf(MustLoad("t")).Of(Source::kKernels), "killed or crashed");
}

TEST_CASE("under a small cap, kept plus lost equals launched") {
  UseStandin();
  const Scratch scratch;
  std::int64_t launches = 0;
  const Trace trace = Profile([&] { launches = standin::Flood(1000000); },
                              Options().SetMemoryCap(1 << 20).SetDeadline(60s));
  CHECK(KeptAndLost(trace) == launches);
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "Raise GPUPROF_MEMORY_CAP");
  REQUIRE_OK(trace.Save("t"));
  CHECK(ReadFile("t").size() < (1 << 20) + 8192);
}

TEST_CASE("with a stalled disk, the backlog is capped, Stop returns, and the books balance",
          "[concurrency]") {
  UseStandin();
  const Scratch scratch;
  Session session(Impatient().SetOutput("t").SetMemoryCap(1 << 20));
  StallDisk(true);
  const std::int64_t launches = standin::Flood(2000000);
  const Trace trace = session.Stop();
  CHECK(trace.status().code() == StatusCode::kDeadlineExceeded);
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "faster than they could be written");
  CHECK(Measure(trace, Kernels().Count()).at_least == 0);
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "may have stalled");

  StallDisk(false);
  REQUIRE(
      Eventually([] { return CoverageOf(*Load({"t"})).Of(Source::kKernels).lost.has_value(); }));
  CHECK(KeptAndLost(MustLoad("t")) == launches);
}

TEST_CASE("on a full disk, the file opens as partial and the Trace counts the loss") {
  UseStandin();
  const Scratch scratch;
  Session session(Options().SetOutput("t"));
  Launch(3);
  REQUIRE_OK(session.Snapshot().status());
  FillDisk(true);
  Launch(4);
  const Trace trace = session.Stop();
  CHECK_HAS(trace.status(), "No space left on device");
  CHECK(KeptAndLost(trace) == 7);
  CHECK(Measure(MustLoad("t"), Kernels().Count()).at_least == 3);
  CHECK(StateOf(MustLoad("t"), Source::kKernels) == "partial");
  CHECK_FALSE(trace.Save("copy").ok());
  CHECK(scratch.Files() == std::vector<std::string>{"t"});
}

TEST_CASE("a limit on file size fails Save without a signal") {
  const Scratch scratch;
  CHECK(InChild([] {
          const rlimit limit{16, 16};
          setrlimit(RLIMIT_FSIZE, &limit);
          _exit(Stop().Save("t").code() == StatusCode::kFileError ? 7 : 1);
        }).code == 7);
}

TEST_CASE("a plug-in that profiled can be unloaded, and a second copy names it") {
  UseStandin();
  const Scratch scratch;
  const std::string path = Built("bin/libtest_plugin.so");
  void* plugin = dlopen(path.c_str(), RTLD_NOW);
  REQUIRE(plugin != nullptr);
  CHECK(reinterpret_cast<bool (*)(void (*)(), const char*)>(dlsym(plugin, "ProfileAndSave"))(
      [] { Launch(2); }, "t"));
  dlclose(plugin);
  // The counters stay on, so these fill buffers and call back into the plug-in.
  for (int i = 0; i < 50000; ++i) standin::UnifiedMemory(1, 0x1000, 4096);
  GPUPROF_CHECK(MustLoad("t"), Kernels().In("plug-in").Count() == 2);
  CHECK_HAS(Start(), "gpuprof in " + path);
}

TEST_CASE("500 cycles while 8 threads launch", "[concurrency]") {
  UseStandin();
  standin::Init();
  std::atomic<bool> done{false};
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; !done; ++i) {
        const Range range("worker", i);
        NameMemory(&range, 1, "stack");
        Launch(2);
        std::this_thread::sleep_for(200us);
      }
    });
  }
  for (int cycle = 0; cycle < 500; ++cycle) {
    GPUPROF_CHECK(Profile([] {
                    const Range own("own");
                    Launch(3, "mine");
                  }),
                  Kernels("mine").In("own").Count() == 3);
  }
  done = true;
  for (std::thread& thread : threads) thread.join();
}

TEST_CASE("Sessions on four threads each see their own work whole", "[concurrency]") {
  UseStandin();
  standin::Init();
  const Scratch scratch;
  std::atomic<int> wrong{0};
  std::vector<std::thread> threads;
  for (const char* name : {"a", "b", "c", "d"}) {
    threads.emplace_back([&wrong, name] {
      for (int cycle = 0; cycle < 50; ++cycle) {
        Session session(Options().SetOutput(*name < 'c' ? "shared" : ""));
        const Range range(name);
        Launch(2, name);
        for (const Trace& trace : {session.Snapshot(), session.Stop()})
          wrong += Measure(trace, Kernels(name).In(name).Count()).at_least == 2 ? 0 : 1;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
  CHECK(Measure(MustLoad("shared"), Kernels("a").Count()).at_least == 100);
}

}  // namespace
}  // namespace gpuprof::testing

namespace {
const pid_t kFirstProcess = getpid();
}  // namespace

// LeakSanitizer asks this. A forked child has lost the stacks of its parent's other threads, so
// what they held at the fork would pass for leaks.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" int __lsan_is_turned_off() { return getpid() != kFirstProcess ? 1 : 0; }
