// Calls come from callbacks where CUPTI allows it, and from its records where not.

#include <cstdint>
#include <fstream>
#include <future>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/standin/api_call.h"
#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

using Lines = std::vector<std::string>;

// The calls as "NAME RESULT" and the sync records as "TYPE STREAM", in the order of their ids.
class CallsAndSyncs : public RecordVisitor {
 public:
  explicit CallsAndSyncs(const Trace& trace) { REQUIRE_OK(Visit(trace, *this)); }
  void OnApiCall(const ApiCallRecord& call) override {
    calls.emplace(call.correlation, std::string(call.name) + " " + std::to_string(call.result));
  }
  void OnSync(const SyncRecord& sync) override {
    const std::string stream = sync.stream ? std::to_string(*sync.stream) : "none";
    syncs.emplace(sync.correlation, std::string(sync.type) + " " + stream);
  }

  using ById = std::multimap<std::uint32_t, std::string>;
  ById calls;
  ById syncs;
};

Lines WithoutIds(const CallsAndSyncs::ById& by_id) {
  Lines lines;
  for (const auto& [id, line] : by_id) lines.push_back(line);
  return lines;
}

int CallKindsOn() {
  constexpr int kDriverKind = 4;
  constexpr int kSynchronizationKind = 38;
  int on = 0;
  for (const int kind : {kDriverKind, int{standin::kRuntimeKind}, kSynchronizationKind})
    on += standin::Enabled(kind) ? 1 : 0;
  return on;
}

void CheckCalls(int call_kinds, standin::Stream stream = standin::CreateStream()) {
  Session session;
  CHECK(CallKindsOn() == call_kinds);
  CHECK_FALSE(standin::Watched("cudaGetDevice"));
  CHECK_FALSE(standin::Watched("cuCtxGetCurrent"));
  {
    const Range range("step");
    standin::Call("cudaGetDevice");
    LaunchOn(stream);
    standin::Kernel by_driver;
    by_driver.call = "cuLaunchKernel";
    standin::Launch(by_driver);
    standin::Kernel refused;
    refused.result = 9;
    standin::Launch(refused);
    standin::Copy(1, 4096);
    standin::WaitForEvent(stream);
    standin::SyncEvent();
    standin::SyncStream(nullptr);
    standin::SyncDevice();
  }
  const Trace trace = session.Stop();
  CHECK_COMPLETE(trace);
  const CallsAndSyncs seen(trace);
  CHECK(WithoutIds(seen.calls) ==
        Lines{"cudaLaunchKernel_v7000 0", "cuLaunchKernel 0", "cudaLaunchKernel_v7000 9",
              "cudaMemcpy_v3020 0", "cudaStreamWaitEvent_v3020 0", "cudaEventSynchronize_v3020 0",
              "cudaStreamSynchronize_v3020 0", "cudaDeviceSynchronize_v3020 0"});
  CHECK(WithoutIds(seen.syncs) ==
        Lines{"stream_wait_event 13", "event none", "stream 7", "context none"});
  GPUPROF_CHECK(trace, Kernels().In("step").Count() == 2 && Copies().In("step").Bytes() == 4096);
  CHECK(Outcome(trace, ApiCalls("cudaGetDevice").Count() == 0) == "inconclusive");

  const Trace all =
      Profile([] { standin::Call("cudaGetDevice"); }, Options().SetApiTracing(ApiTracing::kAll));
  GPUPROF_CHECK(all, ApiCalls("cudaGetDevice").Count() == 1);
}

TEST_CASE("CUPTI 13 makes no records of calls, and the trace has them all") {
  UseStandin();
  CheckCalls(0);
}

TEST_CASE("CUPTI 12.8 makes no records of calls, and the trace has them all") {
  UseStandin(kCupti12_8);
  CheckCalls(0);
}

TEST_CASE("CUPTI 12.4's records give the same calls") {
  UseStandin(kCupti12_4);
  CheckCalls(3);
}

TEST_CASE("a CUPTI whose GPU records lack ids is doubted once, and then asked for its records") {
  standin::Machine machine;
  machine.ids_without_call_kinds = false;
  UseStandin(machine);
  const standin::Stream stream = standin::CreateStream();
  const Trace first = Profile([] {
    const Range range("step");
    Launch(2);
  });
  CHECK(Outcome(first, Kernels().In("step").Count() == 0) != "passed");
  CHECK(Outcome(first, Kernels().In("step").Count() == 2) != "failed");
  CHECK(Outcome(first, Kernels().Count() == 2) != "failed");
  REQUIRE(Eventually([] { return !standin::Enabled(standin::kAllocationKind); }));
  CheckCalls(3, stream);
}

TEST_CASE("Stop switches no callback off, and a call that was muted again is not recorded") {
  UseStandin();
  const auto query = [] { standin::Call("cudaGetDevice"); };
  GPUPROF_CHECK(Profile(query, Options().SetApiTracing(ApiTracing::kAll)), ApiCalls().Count() == 1);
  REQUIRE(Eventually([] { return !standin::Enabled(standin::kAllocationKind); }));
  CHECK(standin::Watched("cudaLaunchKernel"));
  CHECK(standin::Watched("cuCtxSynchronize"));
  CHECK(CallsAndSyncs(Profile(query)).calls.empty());
}

// A value in a line of a recording, without its quotes.
std::string Field(const std::string& line, const std::string& key) {
  const std::size_t begin =
      line.find_first_not_of('"', line.find('"' + key + "\":") + key.size() + 3);
  return line.substr(begin, line.find_first_of("\",}", begin) - begin);
}

TEST_CASE("syncs.cu's callbacks give the calls and sync records that CUPTI itself made of them") {
  const std::string path = GPUPROF_TEST_DATA "/syncs.jsonl";
  const Lines sync_types = {"unknown", "event", "stream_wait_event", "stream", "context"};
  CallsAndSyncs::ById calls;
  CallsAndSyncs::ById syncs;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const auto id = static_cast<std::uint32_t>(std::stoul(Field(line, "correlationId")));
    const std::string kind = Field(line, "kind");
    if (kind == "RUNTIME" || kind == "DRIVER")
      calls.emplace(id, Field(line, "name") + " " + Field(line, "returnValue"));
    if (kind != "SYNCHRONIZATION") continue;
    const std::string stream = Field(line, "streamId");
    syncs.emplace(id, sync_types.at(std::stoul(Field(line, "type"))) + " " +
                          (stream == std::to_string(UINT32_MAX) ? "none" : stream));
  }
  REQUIRE(calls.size() == 52);

  UseStandin();
  Session session(Options().SetApiTracing(ApiTracing::kAll));
  REQUIRE(CallKindsOn() == 0);
  standin::Replay(path);
  const Trace trace = session.Stop();
  const CallsAndSyncs seen(trace);
  CHECK(WithoutIds(seen.calls) == WithoutIds(calls));
  CHECK(WithoutIds(seen.syncs) == WithoutIds(syncs));
  CHECK((seen.calls == calls && seen.syncs == syncs));
  CHECK_COMPLETE(trace);
  GPUPROF_CHECK(trace, Kernels("spin").Count() == 1 && Kernels("tiny").Count() == 6 &&
                           Copies().Bytes() == 64 + 64 + 8 && Memsets().Count() == 0);
}

// Another thread is inside cudaDeviceSynchronize while this lives.
class BlockedThread {
 public:
  BlockedThread()
      : thread_([this] {
          const standin::NestedCalls call("cudaDeviceSynchronize", "cuCtxSynchronize", {});
          entered_.set_value();
          released_.get_future().wait();
        }) {
    entered_.get_future().wait();
  }
  BlockedThread(const BlockedThread&) = delete;
  BlockedThread& operator=(const BlockedThread&) = delete;
  ~BlockedThread() {
    released_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> entered_;
  std::promise<void> released_;
  std::thread thread_;
};

void CheckCallsUnderWay() {
  Session session;
  Launch(1);
  {
    const BlockedThread blocked;
    const Trace snapshot = session.Snapshot();
    CHECK(Outcome(snapshot, Syncs().Count() == 0) != "passed");
    GPUPROF_CHECK(snapshot, Kernels().Count() == 1);
  }
  CHECK_COMPLETE(session.Snapshot());
  GPUPROF_CHECK(session.Snapshot(), Syncs().Count() == 1);
  {
    const BlockedThread blocked;
    const Trace trace = session.Stop();
    CHECK_HAS(CoverageOf(trace).Of(Source::kSyncs), "still inside CUDA calls");
    CHECK(Outcome(trace, Syncs().Count() <= 1) != "passed");
    // That call began before this Session, and is none of its business.
    REQUIRE(Eventually([] { return !standin::Enabled(standin::kAllocationKind); }));
    CHECK_COMPLETE(Profile([] { Launch(1); }));
  }
  GPUPROF_CHECK(Profile([] { standin::SyncDevice(); }), Syncs().Count() == 1);
}

TEST_CASE("a call that is under way at a Snapshot or a Stop does not pass for none",
          "[concurrency]") {
  UseStandin();
  CheckCallsUnderWay();
}

TEST_CASE("on CUPTI 12.4, a call that is under way does not pass for none", "[concurrency]") {
  UseStandin(kCupti12_4);
  CheckCallsUnderWay();
}

TEST_CASE("calls that come faster than they can be written are counted", "[concurrency]") {
  constexpr std::int64_t kCalls = 1'100'000;  // of 32 bytes, for logs of 32 MiB
  UseStandin();
  const Scratch scratch;
  standin::Init();
  Session session(Options().SetOutput("t").SetDeadline(60s));
  // This holds the thread that drains the logs.
  standin::Hang("cuptiActivityFlushAll");
  const int flushes = standin::Calls("cuptiActivityFlushAll");
  REQUIRE(Eventually([&] { return standin::Calls("cuptiActivityFlushAll") > flushes; }));
  for (std::int64_t i = 0; i < kCalls; ++i) standin::Call("cudaSetDevice");
  standin::Release();

  const Trace trace = session.Stop();
  const SourceCoverage calls = CoverageOf(trace).Of(Source::kApiCalls);
  CHECK_HAS(calls, "Calls came faster than they could be written");
  CHECK(Measure(trace, ApiCalls().Count()).at_least.value_or(0) + RecordsLost(calls) == kCalls);
  CHECK(Outcome(trace, Syncs().Count() == 0) == "inconclusive");
  CHECK_COMPLETE(Profile([] { Launch(1); }));
}

}  // namespace
}  // namespace gpuprof::testing
