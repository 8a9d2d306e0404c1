#include <gpuprof/c.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("before Start there is no thread and no CUDA call, and Start does not initialize CUDA") {
  UseStandin();
  const std::int64_t threads = ProcessStatus("Threads");
  {
    const Range range("early");
    NameMemory(&threads, 8, "early");
    CHECK(Stop().status().code() == StatusCode::kFailedPrecondition);
  }
  CHECK(ProcessStatus("Threads") == threads);
  CHECK(standin::CuptiCalls() + standin::Calls("cuDriverGetVersion") == 0);

  REQUIRE_OK(Start());
  CHECK_FALSE(standin::CudaInitialized());
  CHECK_FALSE(standin::Enabled(standin::kSerializingKernelKind));
  CHECK_HAS(Summary(Stop()), "made no CUDA call");
  CHECK(standin::Calls("cuCtxSynchronize") + standin::Calls("cuptiFinalize") == 0);
}

TEST_CASE("the recorder's threads take no signals") {
  UseStandin();
  const Session session;
  int seen = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (ReadFile(task.path() / "comm").rfind("gpuprof-", 0) != 0) continue;
    const std::string status = ReadFile(task.path() / "status");
    CHECK((std::stoull(status.substr(status.find("SigBlk:") + 7), nullptr, 16) >> (SIGINT - 1) &
           1) == 1);
    ++seen;
  }
  CHECK(seen > 0);
}

void CheckThreeWindows() {
  for (int window = 1; window <= 3; ++window) {
    const Trace trace = Profile([&] {
      Launch(window);
      standin::UnifiedMemory(1, 0x1000, 4096);
    });
    GPUPROF_CHECK(trace, Kernels().Count() == window && Migrations().Bytes() == 4096);
    Launch(5, "between");
    standin::UnifiedMemory(1, 0x1000, 4096);
  }
  CHECK(standin::Enabled(standin::kUmKind));
}

TEST_CASE("three windows hold only their own work, starting before CUDA") {
  UseStandin();
  CheckThreeWindows();
  CHECK(Eventually([] { return !standin::Enabled(standin::kAllocationKind); }));
  CHECK(standin::Enabled(standin::kKernelKind));  // enabling it again can lose launches
}

TEST_CASE("three windows hold only their own work, starting after CUDA on CUPTI 12") {
  UseStandin({12090, 28});
  standin::Init();
  CheckThreeWindows();
  CHECK(standin::Enabled(standin::kKernelKind));  // disabling it can deadlock there
  standin::Launch({"between", 0, true});
  GPUPROF_CHECK(Profile([] {
                  Launch(1);
                  standin::FinishKernels();
                }),
                Kernels().Count() == 1);
}

TEST_CASE("a second Start changes nothing and says so") {
  UseStandin();
  REQUIRE_OK(Start());
  Launch(1);
  CHECK_HAS(Start(), "already started");
  Launch(1);
  GPUPROF_CHECK(Stop(), Kernels().Count() == 2);
  CHECK(Outcome(Stop(), Kernels().Count() == 0) == "inconclusive");
}

TEST_CASE("Sessions nest, overlap and move") {
  UseStandin();
  Session first(Options().SetUnifiedMemory(false));
  const Range outer("outer");
  Launch(1);
  Session second;
  Launch(2);
  const Trace inner = Profile([] { Launch(4); });
  const Trace snapshot = first.Snapshot();
  const Trace first_trace = first.Stop();
  Launch(8);
  Session moved = std::move(second);
  GPUPROF_CHECK(inner, Kernels().In("outer").Count() == 4);
  GPUPROF_CHECK(snapshot, Kernels().Count() == 7);
  GPUPROF_CHECK(first_trace, Kernels().Count() == 7);
  GPUPROF_CHECK(moved.Stop(), Kernels().In("outer").Count() == 14);
  GPUPROF_CHECK(moved.Stop(), Kernels().Count() == 14);
  CHECK(StateOf(inner, Source::kUmCpuFaults) == "off");
  CHECK_HAS(CoverageOf(inner).Of(Source::kUmCpuFaults), "first Session's sources hold");
}

TEST_CASE("Profile passes an exception on, and ends its Session") {
  UseStandin();
  CHECK_THROWS_AS(Profile([] { throw std::out_of_range("mine"); }), std::out_of_range);
  CHECK(Eventually([] { return !standin::Enabled(standin::kAllocationKind); }));
}

TEST_CASE("Stop waits for running work, and flushes once if there is none") {
  UseStandin();
  Profile([] { standin::Launch({"done", 0}); });
  CHECK(standin::Calls("cuptiActivityFlushAll") == 1);

  Session session(Options().SetDeadline(60s));
  standin::Launch({"slow", 0, true});
  std::thread gpu([] {
    Eventually([] { return standin::Calls("cuptiActivityFlushAll") > 4; });
    standin::FinishKernels();
  });
  GPUPROF_CHECK(session.Stop(), Kernels("slow").TotalTime() > 0ns);
  gpu.join();
}

TEST_CASE("ranges copy their names, carry numbers, and follow tokens to threads that exit") {
  UseStandin();
  std::uint32_t worker = 0;
  const Trace trace = Profile([&] {
    std::string name = "step";
    const Range step(name, 7);
    name = "changed";
    std::thread([&] {
      worker = static_cast<std::uint32_t>(gettid());
      const Range load("load", step.Token());
      Launch(2);
    }).join();
  });
  GPUPROF_CHECK(trace, Kernels().In("step").Count() == 2 && Kernels().In("load").Count() == 2);
  CHECK_HAS(Check(trace, Kernels().Each("step").Count() == 0), "\"step\" number 7");
  CHECK(ColumnOf(MustTabulate(trace, "cuda_kern_exec_sum"), "TID") ==
        std::vector{std::to_string(worker)});
}

TEST_CASE("a range that ends between two windows is not open in the second") {
  UseStandin();
  REQUIRE_OK(Start());
  const Range lasting("lasting");
  {
    const Range ended("ended");
    CHECK(Outcome(Stop(), Ranges("ended").MaxTime() < 1h) == "inconclusive");
  }
  GPUPROF_CHECK(Profile([] { Launch(1); }),
                Ranges("ended").Count() == 0 && Kernels().In("lasting").Count() == 1);
}

TEST_CASE("a label from before Start holds in every window") {
  UseStandin();
  NameMemory(reinterpret_cast<void*>(0x10000), 8192, "weights");
  for (int window = 0; window < 2; ++window) {
    GPUPROF_CHECK(Profile([] {
                    standin::UnifiedMemory(1, 0x11000, 4096);
                    standin::UnifiedMemory(1, 0x20000, 4096);
                  }),
                  Migrations().Of("weights").Bytes() == 4096);
  }
}

TEST_CASE("options, and the environment over them") {
  UseStandin();
  const auto work = [] {
    const Range range("range");
    standin::Call("cudaGetDevice");
    Launch(2, "_Z4gemmv");
    Launch(3, "_Z4reluv");
  };
  CHECK(Outcome(Profile(work), ApiCalls("cudaGetDevice").Count() == 0) == "inconclusive");
  GPUPROF_CHECK(Profile(work, Options().SetApiTracing(ApiTracing::kAll)),
                ApiCalls("cudaGetDevice").Count() == 1);

  const Trace gpu_only = Profile(work, Options().SetApiTracing(ApiTracing::kOff));
  GPUPROF_CHECK(gpu_only, Kernels().Count() == 5);
  CHECK(StateOf(gpu_only, Source::kAttribution) == "off");
  CHECK(Outcome(gpu_only, Kernels().In("range").Count() == 0) == "inconclusive");

  const Trace filtered = Profile(work, Options().SetKernelFilter("gemm"));
  CHECK(CoverageOf(filtered).Of(Source::kKernels).lost == 3);
  CHECK(Outcome(filtered, Kernels("relu").Count() == 0) == "inconclusive");

  setenv("GPUPROF_UM", "0", 1);
  CHECK(StateOf(Profile(work, Options().SetUnifiedMemory(true)), Source::kUmGpuFaults) == "off");
  setenv("GPUPROF_DEADLINE", "soon", 1);
  CHECK_HAS(Profile(work).status(), "GPUPROF_DEADLINE cannot be \"soon\"");
  setenv("GPUPROF", "0", 1);
  CHECK(StateOf(Profile(work), Source::kKernels) == "off");
}

TEST_CASE("windows are appended to a private file, and each Stop returns its own") {
  UseStandin();
  const Scratch scratch;
  const Options options = Options().SetOutput("run-%p.gpuprof");
  GPUPROF_CHECK(Profile([] { Launch(1); }, options), Kernels().Count() == 1);
  Launch(100);
  const Trace second = Profile(
      [&] {
        Launch(2);
        REQUIRE_OK(Profile([] { Launch(4); }, options).Save("inner.gpuprof"));
      },
      options);
  const std::string path = "run-" + std::to_string(getpid()) + ".gpuprof";
  GPUPROF_CHECK(second, Kernels().Count() == 6);
  GPUPROF_CHECK(MustLoad("inner.gpuprof"), Kernels().Count() == 4);
  GPUPROF_CHECK(MustLoad(path), Kernels().Count() == 7);
  CHECK(CoverageOf(MustLoad(path)).windows.size() == 3);
  for (const std::string& file : scratch.Files())
    CHECK(std::filesystem::status(file).permissions() == std::filesystem::perms(0600));
}

TEST_CASE("an existing file is not overwritten unasked") {
  UseStandin();
  const Scratch scratch;
  WriteFile("mine", "precious");
  CHECK_HAS(Session(Options().SetOutput("mine")).status(), "exists already");
  CHECK(ReadFile("mine") == "precious");
  CHECK_HAS(Session(Options().SetOutput("no/such/folder")).status(), "No such file or directory");
  CHECK_HAS(Session(Options().SetOutput("%x")).status(), "stands for nothing");
  CHECK_HAS(Session(Options().SetOutput("/dev/null").SetOverwrite(true)).status(),
            "not a regular file");
  Profile([] { Launch(1); }, Options().SetOutput("mine").SetOverwrite(true));
  GPUPROF_CHECK(MustLoad("mine"), Kernels().Count() == 1);
}

TEST_CASE("each launcher's rank gets its own file") {
  const Scratch scratch;
  int rank = 0;
  for (const auto& [rank_name, size_name] : {std::pair("RANK", "WORLD_SIZE"),
                                             {"SLURM_PROCID", "SLURM_NTASKS"},
                                             {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                             {"PMI_RANK", "PMI_SIZE"}}) {
    InChild([&, rank_name = rank_name, size_name = size_name] {
      setenv(rank_name, std::to_string(rank).c_str(), 1);
      setenv(size_name, "4", 1);
      standin::Install();
      Profile([] { Launch(1); }, Options().SetOutput("job.gpuprof"));
    });
    CHECK(CoverageOf(MustLoad("job.rank" + std::to_string(rank) + ".gpuprof")).windows[0].rank ==
          rank);
    ++rank;
  }
  GPUPROF_CHECK(MustLoad("."), Kernels().Count() == 4);
}

TEST_CASE("the C API") {
  UseStandin();
  const Scratch scratch;
  CHECK(gpuprof_save("t") != 0);
  gpuprof_pop();
  REQUIRE(gpuprof_start() == 0);
  gpuprof_name_memory(reinterpret_cast<void*>(0x1000), 4096, "named");
  gpuprof_push("pushed");
  Launch(2);
  standin::UnifiedMemory(1, 0x1000, 4096);
  gpuprof_pop();
  Launch(1);
  CHECK(gpuprof_stop() == 0);
  CHECK(gpuprof_stop() != 0);
  CHECK_HAS(gpuprof_last_error(), "nothing started");
  REQUIRE(gpuprof_save("t") == 0);
  GPUPROF_CHECK(MustLoad("t"),
                Kernels().In("pushed").Count() == 2 && Migrations().Of("named").Bytes() == 4096);
}

}  // namespace
}  // namespace gpuprof::testing
