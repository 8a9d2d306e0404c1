// Memory labels last from Session to Session, until they are ended.

#include <cstdint>
#include <thread>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::uint64_t kPage = 4096;
constexpr std::uint64_t kBuffer = 0x100000;

void Name(std::uint64_t address, std::uint64_t bytes, const char* label) {
  NameMemory(reinterpret_cast<void*>(address), bytes, label);
}

// Each page moves once, in a Session of its own.
Trace Migrate(std::uint64_t address, std::uint64_t pages) {
  return Profile([&] {
    for (std::uint64_t page = 0; page < pages; ++page)
      standin::UnifiedMemory(1, address + page * kPage, kPage, 1);
  });
}

TEST_CASE("a label that found no room leaves every Session in doubt, until labels are removed") {
  constexpr std::uint64_t kOthers = 1ULL << 32;
  UseStandin();
  Name(kBuffer, kPage, "weights");
  for (std::uint64_t i = 0; i < 65535; ++i) Name(kOthers + i * kPage, kPage, "other");
  Name(kBuffer + kPage, kPage, "weights");
  for (int session = 0; session < 2; ++session) {
    CHECK(Outcome(Migrate(kBuffer + kPage, 1), Migrations().Of("weights").Bytes() == 0) ==
          "inconclusive");
  }
  Name(kOthers, 65535 * kPage, "");
  Name(kBuffer + kPage, kPage, "weights");
  GPUPROF_CHECK(Migrate(kBuffer, 2), Migrations().Of("weights").Bytes() == 2 * kPage);
}

TEST_CASE("a label whose bytes were allocated anew stays ended") {
  UseStandin();
  Name(kBuffer, kPage, "old");
  Name(kBuffer + kPage, kPage, "old");
  const Trace first = Profile([] {
    std::this_thread::sleep_for(1ms);
    standin::AllocateManaged(kBuffer, kPage);
    std::this_thread::sleep_for(1ms);
    standin::UnifiedMemory(1, kBuffer, kPage, 1);
  });
  GPUPROF_CHECK(first, Migrations().Of("old").Bytes() == 0);
  GPUPROF_CHECK(Migrate(kBuffer, 2), Migrations().Of("old").Bytes() == kPage);
}

TEST_CASE("a label that is given right after its allocation lasts") {
  UseStandin();
  Profile([] {
    standin::AllocateManaged(kBuffer, kPage);
    Name(kBuffer, kPage, "fresh");
  });
  GPUPROF_CHECK(Migrate(kBuffer, 1), Migrations().Of("fresh").Bytes() == kPage);
}

TEST_CASE("a label that is removed or replaced in part keeps the rest") {
  UseStandin();
  Name(kBuffer, 8 * kPage, "whole");
  Name(kBuffer + kPage, kPage, "");
  Profile([] { Name(kBuffer + 6 * kPage, 4 * kPage, ""); });
  Name(kBuffer + 3 * kPage, 2 * kPage, "part");
  for (int session = 0; session < 2; ++session) {
    GPUPROF_CHECK(Migrate(kBuffer, 8), Migrations().Of("whole").Bytes() == 3 * kPage &&
                                           Migrations().Of("part").Bytes() == 2 * kPage);
  }
  Name(kBuffer + 4 * kPage, kPage, "");
  GPUPROF_CHECK(Migrate(kBuffer, 8), Migrations().Of("whole").Bytes() == 3 * kPage &&
                                         Migrations().Of("part").Bytes() == kPage);
}

}  // namespace
}  // namespace gpuprof::testing
