#include "lib/report/diff.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/report/diff_amounts.h"
#include "lib/report/report_builder.h"

namespace gpuprof::impl {
namespace {

struct Change {
  const AmountKey* key;
  Amount from, to;
  bool regressed = false;

  [[nodiscard]] const char* Verb() const {
    if (from.count == 0) return "appeared";
    if (to.count == 0) return "vanished";
    const bool larger =
        std::tie(to.ns, to.count, to.bytes) > std::tie(from.ns, from.count, from.bytes);
    return regressed || larger ? "grew" : "shrank";
  }
};

Cell CellOf(const std::optional<std::int64_t>& number) { return number ? Cell(*number) : Cell(); }

// What did not occur moved no bytes.
void ZeroIfAbsent(Amount& amount, const Amount& other) {
  if (amount.count == 0 && other.bytes) amount.bytes = 0;
}

class Comparer {
 public:
  Comparer(const Trace& before, const Trace& after, std::optional<double> threshold_percent)
      : old_(AmountsOf(*Selection::Make(before, {}))),
        new_(AmountsOf(*Selection::Make(after, {}))),
        threshold_percent_(threshold_percent) {}

  // The largest change in time first.
  [[nodiscard]] std::vector<Change> Changes() const {
    std::vector<Change> changes;
    for (const auto& [key, amount] : old_.by_key) AddIfChanged(key, changes);
    for (const auto& [key, amount] : new_.by_key) {
      if (old_.by_key.count(key) == 0) AddIfChanged(key, changes);
    }
    std::sort(changes.begin(), changes.end(), [](const Change& a, const Change& b) {
      const std::int64_t a_ns = std::abs(a.to.ns - a.from.ns);
      const std::int64_t b_ns = std::abs(b.to.ns - b.from.ns);
      return a_ns != b_ns ? a_ns > b_ns : *a.key < *b.key;
    });
    return changes;
  }

  [[nodiscard]] bool Complete() const {
    return std::all_of(old_.coverage.begin(), old_.coverage.end(), [&](const auto& entry) {
      const CoverageState state = entry.second.state;
      // What neither run asked for is no obstacle to comparing the rest.
      const bool harmless = state == CoverageState::kComplete || state == CoverageState::kOff;
      return harmless && new_.coverage.at(entry.first).state == state;
    });
  }

  [[nodiscard]] std::vector<std::string> CoverageNotes() const {
    std::vector<std::string> notes;
    const auto add = [&](const char* side, const Assessment& coverage) {
      for (const std::string& note : coverage.notes) {
        if (std::count(notes.begin(), notes.end(), side + note) == 0) notes.push_back(side + note);
      }
    };
    for (const auto& [kind, old_coverage] : old_.coverage) {
      add("Old: ", old_coverage);
      add("New: ", new_.coverage.at(kind));
    }
    return notes;
  }

 private:
  void AddIfChanged(const AmountKey& key, std::vector<Change>& changes) const {
    const AmountKind kind = key.first;
    if (!old_.coverage.at(kind).known() || !new_.coverage.at(kind).known()) return;
    Amount from = old_.Of(key);
    Amount to = new_.Of(key);
    ZeroIfAbsent(from, to);
    ZeroIfAbsent(to, from);
    if (from.count == to.count && from.ns == to.ns && from.bytes == to.bytes) return;
    changes.push_back({&key, from, to, Regressed(kind, from, to)});
  }

  [[nodiscard]] bool Regressed(AmountKind kind, const Amount& from, const Amount& to) const {
    // What the old trace lost would look like growth.
    if (old_.coverage.at(kind).state != CoverageState::kComplete) return false;
    // How many pieces a migration takes is up to the driver.
    if (kind == AmountKind::kMigration) return Heavier(from, to);
    if (from.count > 0) return Worse(from, to);
    // A fused or renamed kernel appears too, so a new one is a regression only if the total is.
    const AmountKey total = Amounts::TotalKey();
    return kind != AmountKind::kRange && Worse(old_.Of(total), new_.Of(total));
  }

  [[nodiscard]] bool Worse(const Amount& from, const Amount& to) const {
    return Heavier(from, to) || Exceeds(from.count, to.count);
  }

  [[nodiscard]] bool Heavier(const Amount& from, const Amount& to) const {
    if (Exceeds(from.ns, to.ns)) return true;
    return from.bytes && to.bytes && Exceeds(*from.bytes, *to.bytes);
  }

  [[nodiscard]] bool Exceeds(std::int64_t from, std::int64_t to) const {
    if (!threshold_percent_) return false;
    return static_cast<double>(to - from) > static_cast<double>(from) * *threshold_percent_ / 100;
  }

  Amounts old_, new_;
  std::optional<double> threshold_percent_;
};

Table TableOf(const std::vector<Change>& changes) {
  Table table;
  table.name = "diff";
  table.title = "Changes";
  table.columns = {{"Change", Unit::kText},          {"Kind", Unit::kText},
                   {"Old Count", Unit::kCount},      {"New Count", Unit::kCount},
                   {"Old Time", Unit::kNanoseconds}, {"New Time", Unit::kNanoseconds},
                   {"Time Change", Unit::kPercent},  {"Old Size", Unit::kBytes},
                   {"New Size", Unit::kBytes},       {"Name", Unit::kText, false, true}};
  for (const Change& change : changes) {
    const Amount& from = change.from;
    const Amount& to = change.to;
    table.rows.push_back({absl::StrCat(change.Verb(), change.regressed ? " (regression)" : ""),
                          NameOf(change.key->first), from.count, to.count, from.ns, to.ns,
                          Percent(to.ns - from.ns, from.ns), CellOf(from.bytes), CellOf(to.bytes),
                          change.key->second});
  }
  return table;
}

}  // namespace

Result<Comparison> CompareTraces(const Trace& before, const Trace& after,
                                 const CompareOptions& options) {
  const std::optional<double> threshold_percent = options.threshold_percent;
  const Comparer comparer(before, after, threshold_percent);
  const std::vector<Change> changes = comparer.Changes();
  const bool complete = comparer.Complete();
  Comparison result{TableOf(changes)};
  result.table.state = complete ? CoverageState::kComplete : CoverageState::kPartial;
  std::vector<std::string>& notes = result.table.notes;
  notes = comparer.CoverageNotes();
  if (changes.empty()) {
    notes.insert(notes.begin(),
                 complete ? "Nothing changed." : "Nothing changed in what both traces hold.");
  }
  if (!threshold_percent) return result;

  const auto regressions = static_cast<std::uint64_t>(std::count_if(
      changes.begin(), changes.end(), [](const Change& change) { return change.regressed; }));
  if (regressions == 0 && !complete) {
    result.outcome = Comparison::Outcome::kInconclusive;
    notes.emplace_back("Inconclusive: missing data could hide a regression.");
    return result;
  }
  if (regressions > 0) result.outcome = Comparison::Outcome::kRegression;
  notes.push_back(
      absl::StrCat(Counted(regressions, "regression"), " beyond ", *threshold_percent, "%."));
  return result;
}

}  // namespace gpuprof::impl
