// What the tests that drive the recorder through the stand-in use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/standin/standin.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {

// The recorder lives as long as its process, so each of these tests needs a process of its own.
inline void UseStandin(const standin::Machine& machine = {}, bool with_cupti = true) {
  static bool used = false;
  if (std::exchange(used, true)) FAIL("Run one test case at a time, as CTest does.");
  standin::Install(machine, with_cupti);
}

// CUPTI 12.8 is the first whose calls are taken from callbacks alone.
inline constexpr standin::Machine kCupti12_4 = {13000, 22};
inline constexpr standin::Machine kCupti12_8 = {13000, 26};

inline void Launch(int count, const char* name = "_Z4tinyv") {
  for (int i = 0; i < count; ++i) standin::Launch({name});
}

inline void LaunchOn(standin::Stream stream, const char* name = "_Z4tinyv") {
  standin::Kernel kernel{name};
  kernel.stream = stream;
  standin::Launch(kernel);
}

// It runs until standin::FinishKernels.
inline void LaunchEndless() { standin::Launch({"endless", 0, true}); }

inline standin::Node KernelNode(const char* name, std::int64_t duration_ns = 1000) {
  return {standin::Node::kKernel, {name, duration_ns}};
}

// `gpuprof run` on tests/standin/program.cc.
inline Finished RunProgram(std::vector<std::string> flags,
                           const std::vector<std::string>& arguments = {}) {
  flags.insert(flags.begin(), "run");
  flags.insert(flags.end(), {"--", Built("bin/standin_program")});
  flags.insert(flags.end(), arguments.begin(), arguments.end());
  return Gpuprof(flags);
}

// Runs `body` in a child that loads libgpuprof.so as it would under `gpuprof run`, and that writes
// to the current folder.
inline Finished Injected(const std::function<void()>& body, const standin::Machine& machine = {}) {
  return InChild([&] {
    for (const char* name : {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"})
      setenv(name, SharedLibrary().c_str(), 1);
    standin::Install(machine);
    body();
  });
}

// Why sources that were asked for are not complete; "none" if they all are.
inline std::string Doubts(const Trace& trace) {
  std::string doubts;
  for (const SourceCoverage& source : CoverageOf(trace).overall) {
    if (source.state == CoverageState::kPartial || source.state == CoverageState::kUnavailable)
      doubts += Text(source) + '\n';
  }
  return doubts.empty() ? "none" : doubts;
}
#define CHECK_COMPLETE(trace) CHECK(::gpuprof::testing::Doubts(trace) == "none")

// The first count in the reason. A loss that may be of several sources has it only there.
inline std::int64_t RecordsLost(const SourceCoverage& coverage) {
  const std::size_t end = coverage.reason.find(" records)");
  if (end == std::string::npos) return 0;
  const std::size_t begin = coverage.reason.rfind('(', end) + 1;
  std::string digits = coverage.reason.substr(begin, end - begin);
  digits.erase(std::remove(digits.begin(), digits.end(), ','), digits.end());
  return std::stoll(digits);
}

// Waits for another thread to get somewhere. The limit only keeps a failing test from hanging.
template <class F>
bool Eventually(F condition) {
  for (int tries = 0; tries < 3000 && !condition(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return condition();
}

// Faults of the system, for the whole test program.
void StallDisk(bool stalled);
void FillDisk(bool full);
void StepWallClock(int seconds);

}  // namespace gpuprof::testing
