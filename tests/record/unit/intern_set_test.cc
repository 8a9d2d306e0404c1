#include "lib/record/host/intern_set.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

TEST_CASE("InternSet: equal values are one element, which never moves") {
  InternSet<std::string, std::hash<std::string>, 1> set;  // so that all collide
  CHECK(set.Find("a") == nullptr);
  const std::string* first = set.Intern("a");
  for (const char* other : {"b", "", "b"}) CHECK(*set.Intern(other) == other);
  CHECK(set.Intern("a") == first);
  CHECK(set.Find("a") == first);
  CHECK(set.size() == 3);

  std::vector<std::string> all;
  set.ForEach([&](const std::string& value) { all.push_back(value); });
  CHECK_THAT(all, Catch::Matchers::UnorderedEquals(std::vector<std::string>{"a", "b", ""}));
}

// Lets another insertion happen after Intern has searched, and before it links its element in.
struct Overtaken {
  int value;
  std::function<void()> on_move;

  explicit Overtaken(int its_value) : value(its_value) {}
  Overtaken(int its_value, std::function<void()> rival)
      : value(its_value), on_move(std::move(rival)) {}
  Overtaken(Overtaken&& other) noexcept : value(other.value) {
    if (other.on_move) other.on_move();
  }
  bool operator==(const Overtaken& other) const { return value == other.value; }
  struct Hash {
    std::size_t operator()(const Overtaken& /*element*/) const { return 0; }
  };
};

TEST_CASE("InternSet: an insertion that is overtaken loses nothing and repeats nothing") {
  InternSet<Overtaken, Overtaken::Hash> set;
  const int rival = GENERATE(1, 2);
  CAPTURE(rival);
  const Overtaken* rivals = nullptr;
  const Overtaken* own = set.Intern(Overtaken(1, [&] { rivals = set.Intern(Overtaken(rival)); }));
  CHECK(set.Find(Overtaken(1)) == own);
  CHECK(set.Find(Overtaken(rival)) == rivals);
  CHECK(set.size() == (rival == 1 ? 1U : 2U));
}

TEST_CASE("InternSet: threads get the same elements", "[concurrency]") {
  constexpr std::size_t kValues = 2000;
  InternSet<std::size_t, std::hash<std::size_t>, 16> set;
  std::vector<std::vector<const std::size_t*>> seen(4);
  OnThreads(4, [&](int thread) {
    for (std::size_t value = 0; value < kValues; ++value) seen[thread].push_back(set.Intern(value));
  });
  CHECK(set.size() == kValues);
  for (const auto& elements : seen) CHECK((elements == seen[0]));
}

}  // namespace
}  // namespace gpuprof::impl
