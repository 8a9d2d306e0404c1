#include <gpuprof/timing.h>

#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include "tests/standin/gpu_state.h"
#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

constexpr TimingPlan kFewRuns{8, 1};
constexpr TimingPlan kFewColdRuns{8, 1, true};
constexpr TimingPlan kFewQuietRuns{8, 1, false, true};

void LaunchTimed(std::int64_t duration_ns, std::int64_t delay_ns = 0) {
  standin::Kernel kernel{"_Z4tinyv", duration_ns};
  kernel.delay_ns = delay_ns;
  kernel.holds = true;
  standin::Launch(kernel);
}

void LaunchOneMicrosecond() { LaunchTimed(1000); }

TEST_CASE("a run has its GPU time, its span and its wall time") {
  UseStandin();
  const auto two_with_a_gap = [] {
    LaunchTimed(1000);
    LaunchTimed(2000, 3000000);
  };
  const Timing timing = Repeat(two_with_a_gap, kFewRuns);
  CHECK(timing.runs_ns == std::vector<double>(8, 3000));
  GPUPROF_CHECK(timing, GpuSpan() >= 3ms);
  // The callable returns at once, and wall time goes on until its work has ended.
  GPUPROF_CHECK(timing, WallTime() >= 2900us);

  const auto then_the_host = [] {
    LaunchTimed(1000);
    std::this_thread::sleep_for(2ms);
  };
  GPUPROF_CHECK(Repeat(then_the_host, kFewRuns), GpuSpan() == 1us && WallTime() >= 1900us);
}

TEST_CASE("Compare keeps each callable's times apart") {
  UseStandin();
  const Timing timing = Compare([] { LaunchTimed(3000); }, [] { LaunchTimed(2000); }, kFewRuns);
  GPUPROF_CHECK(timing, TimeRatio() == 1.5 && GpuSpanRatio() == 1.5);
  CHECK(timing.wall_ns.size() == 8);
  CHECK(timing.baseline_wall_ns.size() == 8);
}

TEST_CASE("the set-up comes before every run, and its work is not timed") {
  UseStandin();
  std::string order;
  const auto set_up = [&] {
    order += 's';
    LaunchTimed(500000);
  };
  const auto logged = [&](char letter) {
    return [&order, letter] {
      order += letter;
      LaunchTimed(1000);
    };
  };
  const Timing timing = Compare(logged('a'), logged('b'), {2, 1}, {}, set_up);
  CHECK(order == "sbsasasbsbsa");
  CHECK(timing.runs_ns == std::vector<double>(2, 1000));

  const Timing stuck = Repeat(logged('c'), kFewRuns, Options().SetDeadline(20ms), LaunchEndless);
  CHECK_HAS(Check(stuck, GpuTime() <= 1s), "The set-up was not recorded whole");
  CHECK(order.find('c') == std::string::npos);
  standin::FinishKernels();
}

TEST_CASE("a cold run follows a flush of the whole L2 cache, which is not timed") {
  UseStandin();
  standin::Init();
  std::vector<std::size_t> flushes;
  const auto run = [&] {
    flushes.push_back(standin::BytesFlushed() / standin::kL2Bytes);
    LaunchTimed(1000);
  };
  GPUPROF_CHECK(Repeat(run, kFewColdRuns), GpuTime() == 1us);
  CHECK(flushes == std::vector<std::size_t>{1, 2, 3, 4, 5, 6, 7, 8, 9});
  CHECK(standin::Calls("cuMemAlloc_v2") == 1);
  CHECK(standin::Calls("cuMemFree_v2") == 1);
  CHECK(standin::Calls("cuCtxPushCurrent_v2") == standin::Calls("cuCtxPopCurrent_v2"));

  GPUPROF_CHECK(Repeat(run, kFewRuns), GpuTime() == 1us);
  CHECK(flushes.back() == 9);
}

TEST_CASE("a flush that fails or does not end is never taken for a cold cache") {
  UseStandin();
  standin::Init();
  standin::Fail("cuMemAlloc_v2", 2);
  const Verdict no_room = Check(Repeat(LaunchOneMicrosecond, kFewColdRuns), GpuTime() <= 1s);
  CHECK(no_room.inconclusive());
  CHECK_HAS(no_room, "The L2 cache could not be flushed");
  standin::Fail("cuMemAlloc_v2", 0);
  standin::Fail("cuStreamQuery", 600);
  const Timing late = Repeat(LaunchOneMicrosecond, kFewColdRuns, Options().SetDeadline(200ms));
  CHECK(late.status.code() == StatusCode::kDeadlineExceeded);
}

TEST_CASE("a throttled or shared GPU is noted, and is inconclusive on request") {
  UseStandin();
  standin::InstallNvml();
  const auto verdict = [](const TimingPlan& plan) {
    return Check(Repeat(LaunchOneMicrosecond, plan), GpuTime() == 1us);
  };
  const auto check_disturbed = [&](const char* note) {
    const Verdict noted = verdict(kFewRuns);
    CHECK(noted.passed());
    CHECK_HAS(noted, note);
    const Verdict strict = verdict(kFewQuietRuns);
    CHECK(strict.inconclusive());
    CHECK_HAS(strict, note);
  };
  standin::SetClockReasons(0x1 | 0x2);
  standin::SetProcesses({7}, {7});
  const Verdict quiet = verdict(kFewQuietRuns);
  CHECK(quiet.passed());
  CHECK_LACKS(quiet, "note:");

  standin::SetClockReasons(0x4);
  check_disturbed("GPU 0 was throttled by its power cap");
  standin::SetClockReasons(0);
  standin::SetProcesses({7, 8}, {8, 9});
  check_disturbed("GPU 0 was shared with 2 other processes");
  std::vector<unsigned> crowd(100);
  std::iota(crowd.begin(), crowd.end(), 1);
  standin::SetProcesses(crowd);
  check_disturbed("99 other processes");
}

TEST_CASE("throttling that has ended by the last run is still noted") {
  UseStandin();
  standin::InstallNvml();
  int run = 0;
  const auto hot_for_a_while = [&] {
    const bool hot = ++run == 4;
    standin::SetClockReasons(hot ? 0x20 : 0);
    if (hot) std::this_thread::sleep_for(25ms);
    LaunchTimed(1000);
  };
  CHECK_HAS(Check(Repeat(hot_for_a_while, kFewRuns), GpuTime() == 1us), "its temperature");
}

TEST_CASE("a GPU that NVML cannot see into is not taken for a quiet one") {
  UseStandin();
  standin::InstallNvml();
  const auto check_unknown = [](const char* why, const Options& options = {}) {
    const Timing lenient = Repeat(LaunchOneMicrosecond, kFewRuns, options);
    GPUPROF_CHECK(lenient, GpuTime() == 1us) << why;
    CHECK(lenient.notes.empty());
    const Timing strict = Repeat(LaunchOneMicrosecond, kFewQuietRuns, options);
    CHECK(Check(strict, GpuTime() == 1us).inconclusive());
    CHECK_HAS(strict.status, why);
  };
  standin::SetProcesses({});
  check_unknown("does not list even this process");
  standin::SetProcesses({7});
  standin::Fail("nvmlDeviceGetCurrentClocksEventReasons", 3);
  check_unknown("Not Supported");
  standin::Hang("nvmlDeviceGetCurrentClocksEventReasons");
  check_unknown("did not answer", Options().SetDeadline(500ms));
}

}  // namespace
}  // namespace gpuprof::testing
