// `gpuprof run` and `gpuprof doctor`, on the stand-in.

#include <csignal>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

Finished Doctor(const std::string& fault, const std::vector<std::string>& flags = {}) {
  std::vector<std::string> words = {
      "STANDIN_FAULT=" + fault, "LD_LIBRARY_PATH=" + standin::Folder("driver"),
      "GPUPROF_CUPTI=" + standin::Folder("13") + "/libcupti.so.13", Built("bin/gpuprof"), "doctor"};
  words.insert(words.end(), flags.begin(), flags.end());
  return Run(words);
}

TEST_CASE("run records a program that was never linked, NVTX and all") {
  const Scratch scratch;
  const Finished run = RunProgram({});
  CHECK(run.code == 0);
  CHECK(run.out == "done\n");
  CHECK_HAS(run.err, "forward");
  REQUIRE(scratch.Files().size() == 1);
  const Trace trace = MustLoad(scratch.Files()[0]);
  GPUPROF_CHECK(trace, Kernels().In("main").Count() == 31 && Kernels().Each("step").Count() == 3 &&
                           Kernels().Each("library:layer").Count() == 1);
  GPUPROF_CHECK(trace, Migrations().Bytes() == 4096 && Ranges("caf\u00E9").Count() == 1);
  CHECK(At(MustTabulate(trace, "nvtx_sum"), "library:layer", "Instances") == "30");
  CHECK(At(MustTabulate(trace, "nvtx_sum"), ":handed over", "Style") == "StartEnd");
  CHECK_HAS(Gpuprof({"timeline", scratch.Files()[0]}).out, "trainer");
}

TEST_CASE("run captures only a part") {
  const Scratch scratch;
  const auto captured = [](std::vector<std::string> flags) {
    flags.insert(flags.end(), {"-o", "t.gpuprof", "--overwrite"});
    CHECK(RunProgram(flags).code == 0);
    return MustLoad("t.gpuprof");
  };
  GPUPROF_CHECK(captured({"--capture", "cuda-profiler-api"}), Kernels().In("main").Count() == 9);
  GPUPROF_CHECK(captured({"--capture", "range:step", "--skip", "2", "--count", "4"}),
                Kernels().Count() == 12);
  GPUPROF_CHECK(captured({"--capture", "range:main"}), Kernels().Count() == 31);
  CHECK(CoverageOf(captured({"--kernel", "warm*"})).Of(Source::kKernels).lost == 30);
  CHECK(StateOf(captured({"--um", "0"}), Source::kUmCpuFaults) == "off");
  CHECK_HAS(RunProgram({"--capture", "range:steps", "-o", "u"}).err, "\"step\"");
}

TEST_CASE("run --detach lets go of CUPTI after the last window, and keeps the trace whole") {
  const Scratch scratch;
  for (const char* trigger : {"range:step", "cuda-profiler-api"}) {
    CAPTURE(trigger);
    std::vector<std::string> flags = {"--capture", trigger, "--count",    "1",
                                      "-o",        "t",     "--overwrite"};
    CHECK(RunProgram(flags, {"finalized", "0"}).out == "0 done\n");
    flags.emplace_back("--detach");
    CHECK(RunProgram(flags, {"finalized", "1"}).out == "1 done\n");
    CHECK_COMPLETE(MustLoad("t"));
    GPUPROF_CHECK(MustLoad("t"), Kernels().Count() == 3);
  }
}

TEST_CASE("run leaves the exit code and signals alone") {
  const Scratch scratch;
  CHECK(RunProgram({}, {"exit", "17"}).code == 17);
  CHECK(RunProgram({}, {"signal", std::to_string(SIGUSR1)}).code == -SIGUSR1);
  CHECK(RunProgram({}, {"wait"}).code == 42);
  CHECK(Gpuprof({"run", "no-such-program"}).code == 127);
  CHECK(Gpuprof({"run", "-q", "echo", "-n", "--", "a"}).out == "-- a");
}

TEST_CASE("run follows child processes, a file each") {
  const Scratch scratch;
  const Finished run = RunProgram({"-o", "t.gpuprof"}, {"children"});
  CHECK_HAS(run.err, "2 processes");
  CHECK(scratch.Files().size() == 2);
  GPUPROF_CHECK(MustLoad("."), Kernels().In("child").Count() == 3);
}

TEST_CASE("run names its mistakes before the program starts") {
  const Scratch scratch;
  WriteFile("mine", "precious");
  for (const auto& [flags, message] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"-o", "mine"}, "--overwrite"},
           {{"-o", "no/folder/t"}, "No such file"},
           {{"--delay", "soon"}, "GPUPROF_DELAY"},
           {{"--capture", "step"}, "range:NAME"},
           {{"--bogus"}, "no option"}}) {
    const Finished run = RunProgram(flags);
    CHECK(run.code == 2);
    CHECK(run.out.empty());
    CHECK_HAS(run.err, message);
  }
  CHECK(ReadFile("mine") == "precious");
  CHECK_HAS(RunProgram({}, {"idle"}).err, "made no CUDA call");
}

__attribute__((noinline)) void MakeBuffer() {
  standin::AllocateManaged(0x10000, 4096);
  standin::UnifiedMemory(3, 0x10000, reinterpret_cast<std::uintptr_t>(&MakeBuffer));
}

TEST_CASE("the command resolves call sites and faults, and checks build ids") {
  UseStandin();
  const Scratch scratch;
  const Trace trace = Profile(MakeBuffer);
  REQUIRE_OK(trace.Save("t"));
  CHECK_HAS(MustTabulate(trace, "um_cpu_page_faults_sum"), "MakeBuffer()");
  const std::string out =
      Gpuprof({"stats", "t", "-r", "um_alloc_sum,um_cpu_page_faults_sum", "-f", "csv"}).out;
  CHECK_HAS(
      out,
      "cuMemAllocManaged in gpuprof::testing::(anonymous namespace)::MakeBuffer() (run_test.cc:");
  CHECK_HAS(out, "1,gpuprof::testing::(anonymous namespace)::MakeBuffer(),");
}

TEST_CASE("doctor passes where all three arrive") {
  const Finished doctor = Doctor("");
  CHECK(doctor.code == 0);
  CHECK_LACKS(doctor.out, "Problem");
  for (const char* topic : {"driver", "cupti chosen", "device 0", "WSL2", "MIG", "virtualization",
                            "permissions", "other profilers", "test kernel", "test copy",
                            "test migration", "counted a range", "can be sampled"})
    CHECK_HAS(doctor.out, topic);
  CHECK(Doctor("", {"-f", "json"}).out.rfind("{\"ok\": true", 0) == 0);
}

TEST_CASE("doctor gives a cause and a next step for each failure") {
  for (const auto& [fault, cause] : {std::pair("lose kernels", "2 launches have no GPU record"),
                                     {"hang cuModuleLoadData", "did not finish within 2 s"},
                                     {"crash cuLaunchKernel", "crashed"},
                                     {"fail cuptiSubscribe 39", "Another profiler"},
                                     {"fail cuInit 100", "no usable GPU"}}) {
    const Finished doctor = Doctor(fault, {"--deadline", "2s"});
    CHECK(doctor.code == 1);
    CHECK_HAS(doctor.out, cause);
    CHECK_HAS(doctor.out, "Next: ");
  }
  const Finished without_um = Doctor("fail cuptiActivityConfigureUnifiedMemoryCounter 28");
  CHECK(without_um.code == 0);
  CHECK_HAS(without_um.out, "no Unified Memory profiling");
  for (const char* call : {"cuptiRangeProfilerStart", "cuptiPCSamplingSetConfigurationAttribute"}) {
    const Finished busy = Doctor(std::string("fail ") + call + " 26");
    CHECK(busy.code == 0);
    CHECK_HAS(busy.out, "Problem: Another tool has the GPU's counters");
  }
}

}  // namespace
}  // namespace gpuprof::testing
