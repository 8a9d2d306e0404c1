#include "tests/generator/tally.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace gpuprof::generator {

void Tally::Share::Add(const Outcome& outcome) {
  ++programs;
  checks += outcome.checks;
  for (const auto& [cause, count] : outcome.undecided) {
    undecided += count;
    causes[cause] += count;
  }
}

double Tally::Share::Decided() const {
  if (checks == 0) return 100;
  return 100 * static_cast<double>(checks - undecided) / static_cast<double>(checks);
}

std::string Tally::Share::Text(const std::string& title, std::size_t most_causes) const {
  if (programs == 0) return "";
  std::string text = absl::StrFormat("%s: %d programs, %d checks, %.2f%% decided\n", title,
                                     programs, checks, Decided());
  std::vector<std::pair<std::int64_t, std::string>> commonest;
  for (const auto& [cause, count] : causes) commonest.emplace_back(count, cause);
  std::sort(commonest.begin(), commonest.end(), std::greater());
  commonest.resize(std::min(commonest.size(), most_causes));
  for (const auto& [count, cause] : commonest) text += absl::StrFormat("  %7d  %s\n", count, cause);
  return text;
}

void Tally::Add(const Outcome& outcome) {
  for (const std::string& kind : outcome.faults) faults_[kind].push_back(outcome.seed);
  if (!outcome.finished) return;
  const Features limits = LimitsOf(FeaturesOf(outcome.seed, plan_.mix));
  (limits.none() ? plain_ : limited_).Add(outcome);
  if (limits.count() == 1) by_limit_[NamesOf(limits)].Add(outcome);
  past_edge_ += outcome.past_edge;
  running_us_ += outcome.running_us;
  judging_us_ += outcome.judging_us;
}

bool Tally::Passed() const {
  const bool all_ran =
      static_cast<std::uint64_t>(plain_.programs + limited_.programs) == plan_.count;
  const bool checked = plain_.checks + limited_.checks > 0;
  return all_ran && checked && faults_.empty() && plain_.Decided() >= plan_.least_decided;
}

std::string Tally::Text() const {
  std::string text = absl::StrFormat(
      "%d of %d programs ran from seed %d, in %.1f s of all processes, and were judged in %.1f "
      "s.\n",
      plain_.programs + limited_.programs, plan_.count, plan_.first_seed,
      static_cast<double>(running_us_) / 1e6, static_cast<double>(judging_us_) / 1e6);
  text += plain_.Text("Without limited features", 8);
  text += limited_.Text("With limited features", 0);
  for (const auto& [limit, share] : by_limit_) text += share.Text("With only " + limit, 2);
  absl::StrAppend(&text, "Besides, ", past_edge_,
                  " checks were on ranges that reach past their recording.\n");
  if (faults_.empty()) return text + "No verdict was wrong.\n";

  absl::StrAppend(&text, "Faults, with evidence in ", plan_.WrongFolder(), ":\n");
  for (auto [kind, seeds] : faults_) {
    const std::size_t programs = seeds.size();
    Features common = Features().set();
    for (const std::uint64_t seed : seeds) common &= FeaturesOf(seed, plan_.mix);
    std::sort(seeds.begin(), seeds.end());
    seeds.resize(std::min<std::size_t>(programs, 4));
    text += absl::StrFormat("  %5d  %s; seeds %s", programs, kind, absl::StrJoin(seeds, " "));
    absl::StrAppend(&text, programs > 3 && common.any() ? "; all with " + NamesOf(common) : "",
                    "\n");
  }
  return text;
}

}  // namespace gpuprof::generator
