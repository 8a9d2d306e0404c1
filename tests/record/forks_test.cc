// NVTX in processes that fork, as data loaders and launchers do.

#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

// Whether `body` ran to its end. The child leaves by _exit, as Python's workers do.
bool InWorker(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    body();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

void Ranged(const char* name, int count, int kernels = 0) {
  for (int i = 0; i < count; ++i) {
    nvtxRangePushA(name);
    Launch(kernels);
    nvtxRangePop();
  }
}

TEST_CASE("children that are forked while another thread is in NVTX do not hang", "[concurrency]") {
  const Scratch scratch;
  for (const bool cuda_started : {false, true}) {
    const Finished parent = Injected([&] {
      nvtxDomainHandle_t domain = nvtxDomainCreateA("app");
      if (cuda_started) standin::Init();
      std::atomic<bool> done{false};
      std::thread other([&] {
        while (!done) {
          nvtxDomainRegisterStringA(domain, "operation");
          nvtxNameOsThreadA(static_cast<std::uint32_t>(gettid()), "other");
        }
      });
      bool all_ended = true;
      for (int child = 0; child < 20 && all_ended; ++child) {
        all_ended = InWorker([&] {
          nvtxDomainRegisterStringA(domain, "worker");
          nvtxNameOsThreadA(static_cast<std::uint32_t>(gettid()), "worker");
          Ranged("load", 1);
        });
      }
      done = true;
      other.join();
      std::exit(all_ended ? 0 : 1);
    });
    CHECK(parent.code == 0);
  }
}

TEST_CASE("the ranges of children that are forked after CUDA started are kept", "[concurrency]") {
  const Scratch scratch;
  Injected([] {
    nvtxRangePushA("epoch");
    Launch(1);
    InWorker([] {
      Ranged("load", 5);
      InWorker([] { Ranged("decode", 2); });
    });
    InWorker([] {
      Ranged("load", 3);
      std::exit(0);
    });
    Launch(1);
    nvtxRangePop();
  });
  REQUIRE(scratch.Files().size() == 1);
  const Trace trace = MustLoad(".");
  CHECK_COMPLETE(trace);
  GPUPROF_CHECK(trace, Ranges("load").Count() == 8 && Ranges("decode").Count() == 2);
  GPUPROF_CHECK(trace, Kernels().In("epoch").Count() == 2 && Kernels().In("load").Count() == 0);
}

TEST_CASE("a linked program keeps its children's NVTX ranges, for as long as they come",
          "[concurrency]") {
  setenv("NVTX_INJECTION64_PATH", SharedLibrary().c_str(), 1);
  UseStandin();
  Session session;
  nvtxMarkA("start");
  // One mark, so that a range's two ends lie either side of the end of the shared memory.
  REQUIRE(InWorker([] { nvtxMarkA("odd"); }));
  for (int round = 0; round < 3; ++round) {
    REQUIRE(InWorker([] { Ranged("load", 4000); }));
    REQUIRE_OK(session.Snapshot().status());
  }
  const Trace trace = session.Stop();
  CHECK_COMPLETE(trace);
  GPUPROF_CHECK(trace, Ranges("load").Count() == 12'000 && Ranges("load").MaxTime() < 1h);
}

TEST_CASE("a range that a child inherits and pops goes on in its parent", "[concurrency]") {
  setenv("NVTX_INJECTION64_PATH", SharedLibrary().c_str(), 1);
  UseStandin();
  Session session;
  nvtxRangePushA("epoch");
  REQUIRE(InWorker([] { nvtxRangePop(); }));
  REQUIRE_OK(session.Snapshot().status());
  Launch(1);
  nvtxRangePop();
  GPUPROF_CHECK(session.Stop(), Kernels().In("epoch").Count() == 1);
}

TEST_CASE("children's ranges that do not fit are counted", "[concurrency]") {
  setenv("NVTX_INJECTION64_PATH", SharedLibrary().c_str(), 1);
  UseStandin();
  nvtxMarkA("start");
  const Trace trace = Profile([] { InWorker([] { Ranged(std::string(300, 'x').c_str(), 3); }); });
  CHECK(CoverageOf(trace).Of(Source::kNvtx).lost == 3);
  CHECK(Outcome(trace, Ranges().Count() == 0) == "inconclusive");
  CHECK_COMPLETE(Profile([] {}));
}

TEST_CASE("ranges of a child from before CUDA started, which never starts it, are a stated gap",
          "[concurrency]") {
  const Scratch scratch;
  Injected([] {
    nvtxMarkA("start");
    InWorker([] { Ranged("load", 4); });
    Launch(1);
  });
  const Trace trace = MustLoad(".");
  CHECK_HAS(CoverageOf(trace).Of(Source::kNvtx), "forked before CUDA started");
  CHECK(CoverageOf(trace).Of(Source::kNvtx).lost == 4);
  GPUPROF_CHECK(trace, Kernels().Count() == 1);
}

TEST_CASE("a child from before CUDA started records for itself once it starts CUDA",
          "[concurrency]") {
  const Scratch scratch;
  Injected([] {
    Ranged("setup", 1);
    InWorker([] {
      Ranged("load", 4);
      Ranged("step", 1, 2);
      std::exit(0);
    });
    Launch(1);
  });
  const Trace trace = MustLoad(".");
  CHECK_COMPLETE(trace);
  GPUPROF_CHECK(trace, Ranges("setup").Count() == 1 && Ranges("load").Count() == 4);
  GPUPROF_CHECK(trace, Kernels().In("step").Count() == 2 && Kernels().Count() == 3);
}

TEST_CASE("workers capture their steps though their launcher has used NVTX", "[concurrency]") {
  const Scratch scratch;
  setenv("GPUPROF_CAPTURE", "range:step", 1);
  Injected([] {
    Ranged("setup", 1);
    for (int worker = 0; worker < 2; ++worker) {
      InWorker([] {
        Launch(7, "warm_up");
        Ranged("step", 5, 10);
      });
    }
  });
  GPUPROF_CHECK(MustLoad("."), Kernels().Count() == 100 && Kernels().Each("step").Count() == 10);
}

TEST_CASE("GPU work of a child that was forked after a trigger is a stated gap", "[concurrency]") {
  const Scratch scratch;
  setenv("GPUPROF_CAPTURE", "range:step", 1);
  const bool forked_inside = GENERATE(true, false);
  CAPTURE(forked_inside);
  const Finished parent = Injected([&] {
    nvtxRangePushA("step");
    if (!forked_inside) nvtxRangePop();
    InWorker([] { Ranged("step", 1, 3); });
    if (forked_inside) nvtxRangePop();
  });
  CHECK_HAS(parent.err, "CUPTI does not survive a fork");
  CHECK(Outcome(MustLoad("."), Kernels().Count() == 0) == "inconclusive");
}

}  // namespace
}  // namespace gpuprof::testing
