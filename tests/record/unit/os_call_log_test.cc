#include "lib/record/host/os_call_log.h"

#include <memory>
#include <thread>
#include <vector>

#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using impl::OsCallLog;

TEST_CASE("OsCallLog: a full ring counts what it loses, and recovers") {
  const auto log = std::make_unique<OsCallLog>();
  for (std::uint64_t i = 0; i < OsCallLog::kCapacity + 5; ++i)
    log->Write({static_cast<std::int64_t>(i), 0, "read", nullptr, 1});
  CHECK(log->lost == 5);
  std::int64_t in_order = 0;
  log->Drain([&](const OsCallLog::Call& call) { in_order += call.start_ns == in_order ? 1 : 0; });
  CHECK(in_order == OsCallLog::kCapacity);
  log->Write({});
  CHECK(log->lost == 5);
}

TEST_CASE("OsCallLog: the reader stops at a call that is still being written") {
  const auto log = std::make_unique<OsCallLog>();
  log->Write({});
  ++log->taken;
  log->Write({});
  int calls = 0;
  log->Drain([&](const OsCallLog::Call&) { ++calls; });
  CHECK(calls == 1);
  CHECK(log->read == 1);
}

TEST_CASE("OsCallLog: each thread's calls arrive once and in order", "[concurrency]") {
  constexpr std::int64_t kEach = 5000;
  const auto log = std::make_unique<OsCallLog>();
  std::vector<std::int64_t> next(3);
  std::vector<std::thread> writers;
  for (std::uint32_t thread = 0; thread < next.size(); ++thread) {
    writers.emplace_back([&log, thread] {
      for (std::int64_t i = 0; i < kEach; ++i) log->Write({i, 0, "read", nullptr, thread});
    });
  }
  while (log->read < kEach * next.size()) {
    log->Drain([&](const OsCallLog::Call& call) {
      next[call.thread] += call.start_ns == next[call.thread] ? 1 : 0;
    });
  }
  for (std::thread& writer : writers) writer.join();
  CHECK(next == std::vector<std::int64_t>(3, kEach));
}

}  // namespace
}  // namespace gpuprof::testing
