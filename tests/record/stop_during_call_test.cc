// CUPTI gives a thread the same id for ever once a callback is switched off during its call.

#include <atomic>
#include <thread>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a thread that was inside a call at Stop is traced rightly afterwards", "[concurrency]") {
  UseStandin();
  Session first;
  std::atomic<bool> calling{false};
  Trace later;
  std::thread waiter([&] {
    calling = true;
    standin::SyncDevice(1'500'000'000);
    later = Profile([] {
      Launch(2, "_Z3onev");
      const Range step("step");
      Launch(3, "_Z3twov");
    });
  });
  CHECK(Eventually([&] { return calling.load(); }));
  std::this_thread::sleep_for(100ms);
  first.Stop();
  waiter.join();
  GPUPROF_CHECK(later, Kernels("one").Count() == 2 && Kernels("two").In("step").Count() == 3);
}

TEST_CASE("a thread that was inside a call at Detach is traced rightly afterwards",
          "[concurrency]") {
  UseStandin();
  Profile([] { Launch(1); });
  std::atomic<bool> calling{false};
  std::atomic<bool> detached{false};
  Trace later;
  std::thread waiter([&] {
    calling = true;
    standin::SyncEvent(1'500'000'000);
    Eventually([&] { return detached.load(); });
    later = Profile([] { Launch(2); });
  });
  CHECK(Eventually([&] { return calling.load(); }));
  std::this_thread::sleep_for(100ms);
  CHECK(Text(experimental::Detach()) == "OK");
  detached = true;
  waiter.join();
  GPUPROF_CHECK(later, Kernels().Count() == 2);
}

}  // namespace
}  // namespace gpuprof::testing
