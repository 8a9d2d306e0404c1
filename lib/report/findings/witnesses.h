// The records behind a finding, from which its range and its line are told.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "lib/analyze/call_sites.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Keeps an even sample of the records, so its size does not follow the trace's.
class Witnesses {
 public:
  // `weight` is the record's share of the blame, such as the time that it cost.
  void Add(Kind kind, const Event& record, std::int64_t weight = 1);

  // The innermost range that holds most of the blame. Empty if there is none.
  [[nodiscard]] std::string Range(const Model& model, const Process& process) const;
  // The user's line with the most blame. Empty if their calls have no stack.
  [[nodiscard]] std::string Location(const CallSites& sites) const;

 private:
  struct Witness {
    Kind kind;
    const Event* record;
    double weight;
  };

  std::vector<Witness> sample_;
  std::uint64_t added_ = 0;
  std::minstd_rand random_;  // never seeded, so that a trace always gives the same answer
};

}  // namespace gpuprof::impl
