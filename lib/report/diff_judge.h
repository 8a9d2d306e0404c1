// Decides which changes between two traces are regressions. docs/diff.md states the rules.
#pragma once

#include <gpuprof/diff.h>

#include <cstdint>
#include <string>
#include <vector>

#include "lib/report/diff_amounts.h"

namespace gpuprof::impl {

struct AmountChange {
  enum class Judgement { kAccepted, kRegression, kWithinSpread, kOutweighed };

  const AmountKey* key;
  Amount from, to;
  // What it cost, or if negative saved, as far as the traces show.
  std::int64_t cost_ns = 0;
  Judgement judgement = Judgement::kAccepted;

  [[nodiscard]] AmountKind kind() const { return key->first; }
  [[nodiscard]] bool regressed() const { return judgement == Judgement::kRegression; }
};

class DiffJudge {
 public:
  DiffJudge(const Amounts& before, const Amounts& after, const DiffOptions& options);

  // In no particular order.
  [[nodiscard]] std::vector<AmountChange> Changes() const;
  // Whether it is worth a reader's time.
  [[nodiscard]] bool Matters(const AmountChange& change) const;
  // Whether no missing data could hide a regression.
  [[nodiscard]] bool Complete() const;
  [[nodiscard]] std::vector<std::string> CoverageNotes() const;

 private:
  using Judgement = AmountChange::Judgement;

  void AddIfChanged(const AmountKey& key, std::vector<AmountChange>& changes) const;
  [[nodiscard]] AmountChange ChangeOf(const AmountKey& key) const;
  [[nodiscard]] bool Judges(AmountKind kind) const;
  [[nodiscard]] Judgement Judge(const AmountChange& change) const;
  [[nodiscard]] bool IsBeyondThreshold(const AmountChange& change) const;
  [[nodiscard]] bool ClockConfirms(const AmountChange& change) const;
  [[nodiscard]] bool IsBeyondSpread(const AmountChange& change) const;
  [[nodiscard]] bool IsWorse(const AmountChange& change) const;
  [[nodiscard]] bool HasMore(const AmountChange& change) const;
  [[nodiscard]] bool Exceeds(std::int64_t from, std::int64_t growth) const;
  // The floor's share of the selected time, by the measure that suits the kind.
  [[nodiscard]] double FloorNs(AmountKind kind) const;
  [[nodiscard]] std::int64_t GrowthOf(const AmountKey& key) const;
  [[nodiscard]] std::int64_t CostOf(AmountKind kind, const Amount& from, const Amount& to) const;
  [[nodiscard]] std::int64_t OverallGain() const;

  const Amounts& old_;
  const Amounts& new_;
  const DiffOptions& options_;
  const bool has_wall_;  // in both, and whole
};

}  // namespace gpuprof::impl
