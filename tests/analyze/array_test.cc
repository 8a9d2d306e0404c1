#include "lib/analyze/array.h"

#include <map>
#include <numeric>
#include <random>

#include "lib/analyze/call_finder.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("an array keeps its values as it outgrows the heap and is remapped") {
  constexpr std::size_t kValues = 1000000;
  const std::size_t step = GENERATE(1, 1000, 100000);
  impl::Array<std::size_t> grown;
  for (std::size_t next = 0; next < kValues; next += step) {
    std::size_t* added = grown.Extend(step);
    std::iota(added, added + step, next);
  }
  const impl::Array<std::size_t> moved(std::move(grown));
  std::vector<std::size_t> expected(kValues);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(std::equal(moved.begin(), moved.end(), expected.begin(), expected.end()));
}

TEST_CASE("the first call of an id is found, however far it is from the last one found") {
  std::mt19937 random(GENERATE(1, 2, 3));
  const auto below = [&](std::uint32_t limit) {
    return static_cast<std::uint32_t>(random() % limit);
  };
  impl::Array<impl::Event> calls;
  std::map<std::uint32_t, std::size_t> first;
  for (std::uint32_t id = 1; id < 300; id += below(3)) {
    first.try_emplace(id, calls.size());
    *calls.Extend(1) = {1, 2, id, 0};
  }
  impl::CallFinder finder(calls);
  for (std::uint32_t turn = 0, id = 0; turn < 2000; ++turn) {
    id = below(4) == 0 ? below(310) : id + below(6);
    const auto expected = first.find(id);
    REQUIRE(finder.Find(id) == (expected == first.end() ? nullptr : &calls[expected->second]));
  }
}

}  // namespace
}  // namespace gpuprof::testing
