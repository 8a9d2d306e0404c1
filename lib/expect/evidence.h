// The lines under a verdict: the work that it is about, and the code that launched it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lib/analyze/cover.h"
#include "lib/expect/matching.h"

namespace gpuprof::impl {

// The hits by name and place, the largest groups first, and then the user's lines behind them.
// Empty if there are none. `describe` may give the words that set a hit apart.
std::string EvidenceTable(const Model& model, const Query& query, const HitSet& set,
                          const std::function<std::string(const Hit&)>& describe = {});

struct Pause {
  const Process* process;
  Cover::Span span;
  const Hit* range = nullptr;  // that it lies in
  // The record that ended it. If null, that is the next GPU work.
  const Event* next = nullptr;
  Kind next_kind = Kind::kKernel;
};

// A line for each of the longest few, which begins with `opening`.
std::string PauseLines(const Model& model, const char* opening, std::vector<Pause> pauses,
                       std::optional<std::int64_t> device = std::nullopt);

// "\"step\" number 3"
std::string InstanceName(const Model& model, const RangeEvent& range);

}  // namespace gpuprof::impl
