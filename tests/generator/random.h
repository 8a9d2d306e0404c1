// Random choices that are the same under every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace gpuprof::generator {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  int Below(int limit) { return static_cast<int>(engine_() % static_cast<std::uint64_t>(limit)); }
  int Between(int least, int most) { return least + Below(most - least + 1); }
  bool Percent(int chance) { return Below(100) < chance; }

  template <class Container>
  auto From(const Container& choices) {
    return *std::next(choices.begin(), Below(static_cast<int>(choices.size())));
  }
  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return From(choices);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace gpuprof::generator
