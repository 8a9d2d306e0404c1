#include "tests/generator/generate.h"

#include <algorithm>
#include <map>
#include <set>

#include "tests/generator/shrink.h"
#include "tests/support/testing.h"

namespace gpuprof::generator {
namespace {

constexpr std::uint64_t kSeeds = 2000;

template <class S>
bool Has(const Program& program) {
  return std::any_of(program.steps.begin(), program.steps.end(),
                     [](const Step& step) { return std::holds_alternative<S>(step.action); });
}

TEST_CASE("a seed gives one program, and another seed another") {
  CHECK(TextOf(Generate(5, {})) == TextOf(Generate(5, {})));
  Program other = Generate(13, {});
  other.seed = 5;
  CHECK(TextOf(Generate(5, {})) != TextOf(other));
}

TEST_CASE("generated programs use every feature, step and way to submit") {
  Mix mix;
  mix.real_gpu = false;
  Features features;
  std::set<std::size_t> actions;
  std::set<Way> ways;
  std::set<Work::Kind> nodes;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Program program = Generate(seed, mix);
    features |= program.features;
    for (const Step& step : program.steps) {
      actions.insert(step.action.index());
      if (const auto* submit = std::get_if<step::Submit>(&step.action))
        ways.insert(submit->work.way);
      if (const auto* build = std::get_if<step::BuildGraph>(&step.action)) {
        for (const Work& node : build->nodes) nodes.insert(node.kind);
      }
    }
  }
  CHECK(NamesOf(~features).empty());
  CHECK(actions.size() == std::variant_size_v<Action>);
  CHECK(ways.size() == static_cast<std::size_t>(Way::kBatch) + 1);
  CHECK(nodes.size() == Work::kScratchMemory + 1);
}

TEST_CASE("on a GPU, no process mixes Detach with threads or graphs") {
  Mix mix;
  mix.with =
      GENERATE(Features(), SetOf({kThreads, kDeviceLaunches, kConditionals}), SetOf({kDetach}));
  std::set<std::uint64_t> detaching;
  std::set<std::uint64_t> risky;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Program program = Generate(seed, mix);
    const bool has_threads = std::any_of(program.steps.begin(), program.steps.end(),
                                         [](const Step& step) { return step.thread != 0; });
    if (Has<step::Detach>(program)) detaching.insert(GroupOf(seed));
    if (has_threads || Has<step::BuildGraph>(program) || Has<step::LaunchFromDevice>(program))
      risky.insert(GroupOf(seed));
  }
  REQUIRE(!detaching.empty());
  for (const std::uint64_t group : detaching) CHECK(risky.count(group) == 0);
}

TEST_CASE("on a GPU, no graph is launched from the device, even if that is asked for") {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed)
    REQUIRE(!FeaturesOf(seed, {SetOf({kDeviceGraphs}), {}})[kDeviceGraphs]);
}

TEST_CASE("a feature that is switched off takes along those that need it") {
  const Mix mix{SetOf({kConditionals}), SetOf({kGraphs})};
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Program program = Generate(seed, mix);
    CHECK((program.features & SetOf({kGraphs, kConditionals, kDeviceLaunches})).none());
    CHECK(!Has<step::BuildGraph>(program));
  }
}

TEST_CASE("shrinking keeps only the steps that a failure needs, and stops at its deadline") {
  const auto fails = [](const Program& program) {
    return Has<step::StartSession>(program) && Has<step::Submit>(program);
  };
  const Program program = Generate(0, {SetOf({kRaces}), {}});
  REQUIRE(program.steps.size() > 10);
  const auto now = std::chrono::steady_clock::now();
  const Program shrunk = Shrink(program, fails, now + std::chrono::hours(1));
  CHECK(fails(shrunk));
  REQUIRE(shrunk.steps.size() == 2);
  for (const Step& step : shrunk.steps) CHECK((step.thread == 0 && !step.racing));
  CHECK(Shrink(program, fails, now).steps.size() == program.steps.size());
}

}  // namespace
}  // namespace gpuprof::generator
