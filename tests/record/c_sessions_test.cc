// The C API's sessions, options, tokens and counters.

#include <gpuprof/c.h>

#include <array>
#include <cstdint>
#include <memory>
#include <thread>

#include "tests/standin/counters.h"
#include "tests/standin/perf.h"
#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

using CSession = std::unique_ptr<gpuprof_session, decltype(&gpuprof_session_free)>;

CSession StartInC(const char* option, StatusCode expected = StatusCode::kOk) {
  const std::array<const char*, 2> options = {option, nullptr};
  gpuprof_session* session = nullptr;
  CHECK(gpuprof_session_start(options.data(), &session) == static_cast<int>(expected));
  return {session, gpuprof_session_free};
}

Trace SavedFromC(const CSession& session, const char* path) {
  REQUIRE(gpuprof_session_save(session.get(), path) == 0);
  return MustLoad(path);
}

TEST_CASE("C sessions overlap, take options and give snapshots") {
  UseStandin();
  const Scratch scratch;
  const CSession first = StartInC("GPUPROF_OUTPUT=a=b.gpuprof");
  Launch(1);
  const CSession second = StartInC(nullptr);
  Launch(2);
  GPUPROF_CHECK(SavedFromC(second, "snapshot"), Kernels().Count() == 2);
  CHECK(gpuprof_session_stop(first.get()) == 0);
  Launch(4);
  CHECK(gpuprof_session_stop(second.get()) == 0);
  CHECK(gpuprof_session_stop(second.get()) == 0);
  Launch(8);
  GPUPROF_CHECK(MustLoad("a=b.gpuprof"), Kernels().Count() == 3);
  GPUPROF_CHECK(SavedFromC(second, "second"), Kernels().Count() == 6);
}

TEST_CASE("C sessions name what is wrong with a call") {
  UseStandin();
  const Scratch scratch;
  CHECK(StartInC("GPUPROF_DEADLIN=1s", StatusCode::kInvalidArgument) == nullptr);
  CHECK_HAS(gpuprof_last_error(), "Did you mean \"GPUPROF_DEADLINE\"?");
  for (const char* option : {"GPUPROF_UM", "GPUPROF_UM="}) {
    CHECK(StartInC(option, StatusCode::kInvalidArgument) == nullptr);
    CHECK_HAS(gpuprof_last_error(), "has no value");
  }
  const CSession failed = StartInC("GPUPROF_UM=maybe", StatusCode::kInvalidArgument);
  CHECK_HAS(CoverageOf(SavedFromC(failed, "failed")).Of(Source::kKernels), "maybe");

  constexpr int kMistake = static_cast<int>(StatusCode::kInvalidArgument);
  CHECK(gpuprof_session_start(nullptr, nullptr) == kMistake);
  CHECK(gpuprof_session_stop(nullptr) == kMistake);
  CHECK(gpuprof_session_save(nullptr, "t") == kMistake);
  CHECK(gpuprof_session_save(failed.get(), nullptr) == kMistake);
  CHECK(gpuprof_profile_counters(nullptr, nullptr, nullptr, nullptr) == kMistake);
}

TEST_CASE("a C token carries its range to another thread") {
  UseStandin();
  const Scratch scratch;
  const CSession session = StartInC(nullptr);
  const std::int64_t number = 7;
  const gpuprof_token step = gpuprof_range_begin("step", &number, 0);
  Launch(1);
  std::thread([step] {
    const gpuprof_token load = gpuprof_range_begin("load", nullptr, step);
    Launch(2);
    gpuprof_range_end(load);
  }).join();
  gpuprof_range_end(step);
  Launch(4);
  CHECK(gpuprof_session_stop(session.get()) == 0);
  GPUPROF_CHECK(SavedFromC(session, "t"), Kernels().In("step").Count() == 3);
}

TEST_CASE("C counts a function's ranges, and stops when it fails") {
  UseStandin();
  const Scratch scratch;
  standin::SetPasses(3);
  // Its argument is how many more of its calls succeed.
  const auto copy = [](void* successes) {
    const gpuprof_token range = gpuprof_range_begin("copy", nullptr, 0);
    standin::LaunchRecorded("copy");
    gpuprof_range_end(range);
    return --*static_cast<int*>(successes) < 0 ? 1 : 0;
  };
  gpuprof_session* counted = nullptr;
  int successes = 1;
  CHECK(gpuprof_profile_counters(copy, &successes, nullptr, &counted) != 0);
  CHECK(successes == -1);
  CHECK(counted == nullptr);

  successes = 4;
  CHECK(gpuprof_profile_counters(copy, &successes, nullptr, &counted) == 0);
  CHECK(successes == 0);
  // Each thread of the copy loads 16 bytes, so a warp loads 16 sectors.
  GPUPROF_CHECK(SavedFromC({counted, gpuprof_session_free}, "t"),
                Ranges("copy").SectorsPerRequest() == 16);
  CHECK(standin::ProfilerMisuses().empty());
}

}  // namespace
}  // namespace gpuprof::testing
