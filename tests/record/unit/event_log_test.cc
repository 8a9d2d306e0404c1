#include "lib/record/host/event_log.h"

#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

#include "lib/record/host/thread_logs.h"
#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

using Numbers = std::vector<std::uint64_t>;
constexpr std::uint64_t kPerBlock = EventLog::kBlockBytes / sizeof(std::uint64_t);

// Logs the numbers from 0 up to `count`, and returns how many found room.
std::uint64_t LogNumbers(EventLog& log, std::uint64_t count,
                         EventLog::Need need = EventLog::Need::kWithinBudget) {
  std::uint64_t logged = 0;
  for (std::uint64_t number = 0; number < count; ++number) {
    char* out = log.Reserve(sizeof number, need);
    if (out == nullptr) continue;
    std::memcpy(out, &number, sizeof number);
    log.Commit(sizeof number);
    ++logged;
  }
  return logged;
}

std::size_t ReadNumbers(std::string_view events, Numbers& numbers) {
  const std::size_t before = numbers.size();
  numbers.resize(before + events.size() / sizeof(std::uint64_t));
  std::memcpy(&numbers[before], events.data(), events.size());
  return events.size();
}

Numbers DrainNumbers(EventLog& log) {
  Numbers numbers;
  log.Drain([&](std::string_view events) { return ReadNumbers(events, numbers); });
  return numbers;
}

bool CountsUpTo(const Numbers& numbers, std::uint64_t count) {
  Numbers expected(count);
  std::iota(expected.begin(), expected.end(), 0);
  return numbers == expected;
}

TEST_CASE("EventLog: events come out once, in order") {
  LogBudget budget;
  EventLog log(budget);
  const std::uint64_t count = GENERATE(as<std::uint64_t>(), 0, 1, kPerBlock, 3 * kPerBlock + 1);
  CAPTURE(count);
  for (int round = 0; round < 2; ++round) {
    LogNumbers(log, count);
    CHECK(CountsUpTo(DrainNumbers(log), count));
    CHECK(budget.full_blocks == 0);
  }
  CHECK(budget.lost == 0U);
}

TEST_CASE("EventLog: what is not committed or not taken stays") {
  LogBudget budget;
  EventLog log(budget);
  LogNumbers(log, 3);
  REQUIRE(log.Reserve(8) != nullptr);
  CHECK_FALSE(log.Drain([](std::string_view) { return sizeof(std::uint64_t); }));
  CHECK(DrainNumbers(log) == Numbers{1, 2});
}

TEST_CASE("EventLog: past its budget, each lost event is counted") {
  LogBudget budget;
  budget.max_full_blocks = 2;
  EventLog log(budget);
  // The block that is being filled does not count.
  CHECK(LogNumbers(log, 3 * kPerBlock + 7) == 3 * kPerBlock);
  CHECK(budget.lost == 7U);

  SECTION("and the earlier ones are kept") { CHECK(CountsUpTo(DrainNumbers(log), 3 * kPerBlock)); }
  SECTION("until it is drained") {
    DrainNumbers(log);
    CHECK(LogNumbers(log, kPerBlock + 1) == kPerBlock + 1);
  }
  SECTION("but for those that must not be lost") {
    CHECK(LogNumbers(log, 1, EventLog::Need::kEvenOverBudget) == 1);
  }
  SECTION("and another log still gets its first block") {
    EventLog other(budget);
    CHECK(LogNumbers(other, kPerBlock + 1) == kPerBlock);
  }
}

TEST_CASE("EventLog: the reader is woken long before the budget is spent") {
  LogBudget budget;
  int wakes = 0;
  budget.wake_reader = [&] { ++wakes; };
  EventLog log(budget);
  LogNumbers(log, kPerBlock);
  CHECK(wakes == 0);
  LogNumbers(log, 16 * kPerBlock);
  CHECK(wakes > 0);
}

struct NoState {};
using NumberLogs = ThreadLogs<NoState>;

void DrainByThread(NumberLogs& logs, ThreadNames& names, std::map<std::uint64_t, Numbers>& read) {
  logs.Drain(names, [&](const NumberLogs::Thread& thread, std::string_view events) {
    return ReadNumbers(events, read[thread.number]);
  });
}

int CountLogs(NumberLogs& logs, ThreadNames& names) {
  int count = 0;
  logs.ForEach(names, [&](const NumberLogs::Thread&) { ++count; });
  return count;
}

TEST_CASE("ThreadLogs: a log outlives its thread until it is empty", "[concurrency]") {
  NumberLogs logs;
  ThreadNames names;
  CHECK(logs.Own() == logs.Own());
  OnThreads(1, [&](int) { LogNumbers(logs.Own()->log, 5); });

  logs.Drain(names, [](const NumberLogs::Thread&, std::string_view) { return std::size_t{0}; });
  CHECK(CountLogs(logs, names) == 2);
  std::map<std::uint64_t, Numbers> read;
  DrainByThread(logs, names, read);
  CHECK(CountsUpTo(read[2], 5));
  CHECK(CountLogs(logs, names) == 1);
  CHECK(names.All().size() == 2);
}

TEST_CASE("ThreadLogs: nothing is lost while threads log, exit and are drained", "[concurrency]") {
  constexpr int kThreads = 4;
  constexpr std::uint64_t kEach = 20 * kPerBlock + 3;
  NumberLogs logs;
  ThreadNames names;
  std::map<std::uint64_t, Numbers> read;
  std::atomic<bool> done{false};
  std::thread reader([&] {
    while (!done) DrainByThread(logs, names, read);
  });
  OnThreads(kThreads, [&](int) { LogNumbers(logs.Own()->log, kEach); });
  done = true;
  reader.join();
  DrainByThread(logs, names, read);

  CHECK(read.size() == std::size_t{kThreads});
  for (const auto& thread : read) CHECK(CountsUpTo(thread.second, kEach));
  CHECK(logs.budget().lost == 0U);
  CHECK(logs.budget().full_blocks == 0);
  CHECK(CountLogs(logs, names) == 0);
}

}  // namespace
}  // namespace gpuprof::impl
