// What the recorder's unit tests share.
#pragma once

#include <string>
#include <thread>
#include <vector>

#include "tests/support/testing.h"

#if CATCH_VERSION_MAJOR != 2
#include <catch2/matchers/catch_matchers_all.hpp>
#endif

namespace gpuprof::impl {

// Catch2 v3 renamed this matcher.
inline auto HasSubstring(const std::string& part) {
#if CATCH_VERSION_MAJOR == 2
  return Catch::Matchers::Contains(part);
#else
  return Catch::Matchers::ContainsSubstring(part);
#endif
}

// Calls fn(index) on each of `count` threads at once, and joins them. `fn` must assert nothing,
// since Catch2's macros are not thread-safe.
template <class F>
void OnThreads(int count, F fn) {
  std::vector<std::thread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) threads.emplace_back(fn, index);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace gpuprof::impl
