#include "lib/record/sources/counters/range_script.h"

#include <algorithm>

namespace gpuprof::impl {

void RangeScript::OnBegin(std::string_view name, std::uint64_t id) {
  constexpr std::size_t kMostEntries = 4 * kRangesInOneRound * kMostRounds;
  if (++ranges_ > kMostEntries) return;
  entries_.push_back({std::string(name), id, edges_++, {}, facts_.open_captures > 0});
  open_.emplace(id, entries_.size() - 1);
}

void RangeScript::OnEnd(std::uint64_t id) {
  const auto open = open_.extract(id);
  if (!open) return;
  Entry& entry = entries_[open.mapped()];
  entry.end = edges_++;
  entry.in_capture |= facts_.open_captures > 0;
}

std::size_t RangeScript::Countable() const {
  const auto uncountable = std::count_if(entries_.begin(), entries_.end(),
                                         [](const Entry& entry) { return !entry.countable(); });
  return ranges_ - static_cast<std::size_t>(uncountable);
}

std::vector<RangeScript::Round> RangeScript::Rounds() const {
  std::vector<Round> rounds;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    if (!entry.countable()) continue;
    const auto fits = [&](const Round& round) {
      return round.size() < kRangesInOneRound && entries_[round.back()].end < entry.begin;
    };
    if (const auto round = std::find_if(rounds.begin(), rounds.end(), fits);
        round != rounds.end()) {
      round->push_back(index);
    } else if (rounds.size() < kMostRounds) {
      rounds.push_back({index});
    }
  }
  return rounds;
}

}  // namespace gpuprof::impl
