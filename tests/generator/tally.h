// Sums up a run.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/generator/journal.h"
#include "tests/generator/plan.h"

namespace gpuprof::generator {

class Tally {
 public:
  explicit Tally(const Plan& plan) : plan_(plan) {}

  void Add(const Outcome& outcome);

  // The seeds that have each kind of fault.
  [[nodiscard]] const std::map<std::string, std::vector<std::uint64_t>>& faults() const {
    return faults_;
  }
  // Every program ran, no verdict was wrong, and enough were decided.
  [[nodiscard]] bool Passed() const;
  [[nodiscard]] std::string Text() const;

 private:
  struct Share {
    std::int64_t programs = 0;
    std::int64_t checks = 0;
    std::int64_t undecided = 0;
    std::map<std::string, std::int64_t> causes;

    void Add(const Outcome& outcome);
    [[nodiscard]] double Decided() const;
    [[nodiscard]] std::string Text(const std::string& title, std::size_t most_causes) const;
  };

  const Plan& plan_;
  Share plain_;
  Share limited_;
  std::map<std::string, Share> by_limit_;
  std::int64_t past_edge_ = 0;
  std::int64_t running_us_ = 0;
  std::int64_t judging_us_ = 0;
  std::map<std::string, std::vector<std::uint64_t>> faults_;
};

}  // namespace gpuprof::generator
