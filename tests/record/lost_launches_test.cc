// A launch without its record is noticed, whatever else there is to excuse it.

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

void LoseLaunches(int count, const char* name) {
  std::this_thread::sleep_for(1ms);
  standin::LoseKernels(true);
  Launch(count, name);
  standin::LoseKernels(false);
}

TEST_CASE("a capture excuses only the launches that went into it") {
  UseStandin();
  const standin::Stream stream = standin::CreateStream();
  const auto capture_and_lose = [&](int lost) {
    return Profile([&] {
      Launch(1);
      standin::BeginCapture(stream);
      LaunchOn(stream);
      LoseLaunches(lost, "elsewhere");
      standin::EndCapture(stream);
    });
  };
  GPUPROF_CHECK(capture_and_lose(0), Kernels().Count() == 1);
  CHECK_HAS(Doubts(capture_and_lose(2)), "2 launches have no GPU record");
}

TEST_CASE("the kernels that a filter leaves out of a graph excuse only that graph's launch") {
  UseStandin();
  const auto replay_and_lose = [](int lost) {
    const auto work = [&] {
      standin::LaunchGraph(standin::Instantiate(std::vector(10, KernelNode("other"))));
      Launch(2, "other");
      Launch(1, "forward");
      LoseLaunches(lost, "forward");
    };
    return Profile(work, Options().SetKernelFilter("for*"));
  };
  GPUPROF_CHECK(replay_and_lose(0), Kernels("forward").Count() == 1);
  CHECK(Outcome(replay_and_lose(5), Kernels("forward").Count() == 1) == "inconclusive");
}

TEST_CASE("a graph's copy does not answer for its kernels") {
  UseStandin();
  standin::Node copy{standin::Node::kTransfer};
  copy.transfer.bytes = 64;
  GPUPROF_CHECK(Profile([&] { standin::LaunchGraph(standin::Instantiate({copy})); }),
                Kernels().Count() == 0 && Copies().Count() == 1);
  standin::LoseKernels(true);
  const Trace trace = Profile([&] {
    standin::LaunchGraph(standin::Instantiate({KernelNode("lost"), copy}));
  });
  CHECK(Outcome(trace, Kernels().Count() == 0) == "inconclusive");
}

}  // namespace
}  // namespace gpuprof::testing
