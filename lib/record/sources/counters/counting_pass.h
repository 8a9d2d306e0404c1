// One more call of the function, in which the ranges of one round are counted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lib/record/sources/counters/range_profiler.h"
#include "lib/record/sources/counters/range_script.h"

namespace gpuprof::impl {

// Values from calls that differ would not belong together, so it fails the profiler as soon as the
// ranges stray from the script.
class CountingPass final : public RangeWatcher {
 public:
  CountingPass(const RangeScript& script, const RangeScript::Round& round, RangeProfiler& profiler)
      : script_(script), round_(round), profiler_(profiler) {}

  void OnBegin(std::string_view name, std::uint64_t id) override;
  void OnEnd(std::uint64_t id) override;
  // Once the function has returned.
  void OnReturn();

 private:
  void Stray(const std::string& how);

  const RangeScript& script_;
  const RangeScript::Round& round_;
  RangeProfiler& profiler_;
  std::unordered_map<std::uint64_t, std::size_t> open_;  // the script's entries, by id
  std::size_t ranges_ = 0;
  std::size_t edges_ = 0;
  std::size_t next_in_round_ = 0;
  std::optional<std::size_t> pushed_;
};

}  // namespace gpuprof::impl
