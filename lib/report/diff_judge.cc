#include "lib/report/diff_judge.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace gpuprof::impl {
namespace {

// A fix may cost a little in one place. It must gain this many times as much in all.
constexpr double kGainThatOutweighs = 5;
// Without a floor, a smaller share of the selected time is not worth showing.
constexpr double kShownPercent = 1;

// What did not occur moved no bytes.
void ZeroIfAbsent(Amount& amount, const Amount& other) {
  if (amount.count == 0 && other.bytes) amount.bytes = 0;
}

// How many pieces a migration takes is up to the driver.
bool HasOwnCount(AmountKind kind) { return kind != AmountKind::kMigration && !IsTimeAlone(kind); }

bool IsHostTime(AmountKind kind) { return kind == AmountKind::kRange || NeedsFloor(kind); }

bool CountOrSizeDiffers(const AmountChange& change) {
  return change.from.bytes != change.to.bytes ||
         (HasOwnCount(change.kind()) && change.from.count != change.to.count);
}

// The part of its time that goes with the change in its count or size, whichever is larger.
std::int64_t TimeOfDifference(AmountKind kind, const Amount& from, const Amount& to) {
  const auto part = [&](std::int64_t before, std::int64_t after) {
    if (before == after) return 0.0;
    return static_cast<double>(after > before ? to.ns : from.ns) *
           static_cast<double>(after - before) / static_cast<double>(std::max(before, after));
  };
  const double by_count = HasOwnCount(kind) ? part(from.count, to.count) : 0;
  const double by_size = from.bytes && to.bytes ? part(*from.bytes, *to.bytes) : 0;
  const bool grew = by_count > 0 || by_size > 0;
  constexpr auto kLimit = static_cast<double>(kEndOfTime);
  return static_cast<std::int64_t>(std::clamp(
      grew ? std::max(by_count, by_size) : std::min(by_count, by_size), -kLimit, kLimit));
}

bool HasWholeWallTime(const Amounts& amounts) {
  return amounts.Of(Amounts::WallKey()).count > 0 &&
         amounts.coverage.at(AmountKind::kWall).state == CoverageState::kComplete;
}

}  // namespace

DiffJudge::DiffJudge(const Amounts& before, const Amounts& after, const DiffOptions& options)
    : old_(before),
      new_(after),
      options_(options),
      has_wall_(HasWholeWallTime(before) && HasWholeWallTime(after)) {}

std::vector<AmountChange> DiffJudge::Changes() const {
  std::vector<AmountChange> changes;
  for (const auto& [key, amount] : old_.by_key) AddIfChanged(key, changes);
  for (const auto& [key, amount] : new_.by_key) {
    if (old_.by_key.count(key) == 0) AddIfChanged(key, changes);
  }
  return changes;
}

void DiffJudge::AddIfChanged(const AmountKey& key, std::vector<AmountChange>& changes) const {
  if (!old_.coverage.at(key.first).known() || !new_.coverage.at(key.first).known()) return;
  // Where work is missing, the GPU only seems idle.
  if (IsTimeAlone(key.first) && !has_wall_) return;
  AmountChange change = ChangeOf(key);
  const bool differs_otherwise =
      change.from.ns != change.to.ns || change.from.count != change.to.count;
  if (!CountOrSizeDiffers(change) && (options_.counts_only || !differs_otherwise)) return;
  change.judgement = Judge(change);
  changes.push_back(change);
}

AmountChange DiffJudge::ChangeOf(const AmountKey& key) const {
  AmountChange change{&key, old_.Of(key), new_.Of(key)};
  ZeroIfAbsent(change.from, change.to);
  ZeroIfAbsent(change.to, change.from);
  change.cost_ns = CostOf(key.first, change.from, change.to);
  return change;
}

std::int64_t DiffJudge::GrowthOf(const AmountKey& key) const {
  return std::max<std::int64_t>(0, new_.Of(key).ns - old_.Of(key).ns);
}

// The host's time moves from one range or call to another with every wait. So growth there counts
// only as far as the clock shows it, and a call's only as far as it left the GPU idle.
std::int64_t DiffJudge::CostOf(AmountKind kind, const Amount& from, const Amount& to) const {
  if (options_.counts_only) return TimeOfDifference(kind, from, to);
  std::int64_t cost = to.ns - from.ns;
  if (!options_.floor_percent || !has_wall_) return cost;
  if (IsHostTime(kind)) cost = std::min(cost, GrowthOf(Amounts::WallKey()));
  if (kind == AmountKind::kCall) cost = std::min(cost, GrowthOf(Amounts::IdleKey()));
  return cost;
}

bool DiffJudge::Judges(AmountKind kind) const {
  return !NeedsFloor(kind) || options_.floor_percent.has_value();
}

DiffJudge::Judgement DiffJudge::Judge(const AmountChange& change) const {
  const AmountKind kind = change.kind();
  // What the old trace lost would look like growth.
  if (!Judges(kind) || old_.coverage.at(kind).state != CoverageState::kComplete)
    return Judgement::kAccepted;
  // So would records of the new one that the filter may have taken wrongly.
  const bool chooses_instances = !internal::Access::Data(options_.filter).instances.empty();
  if (chooses_instances && new_.coverage.at(kind).unsure) return Judgement::kAccepted;
  if (!IsBeyondThreshold(change)) return Judgement::kAccepted;
  if (!options_.floor_percent) return Judgement::kRegression;

  const auto cost = static_cast<double>(std::max<std::int64_t>(0, change.cost_ns));
  if (cost < FloorNs(kind)) return Judgement::kAccepted;
  if (options_.counts_only) return Judgement::kRegression;
  if (IsHostTime(kind) && !ClockConfirms(change)) {
    return old_.Of(Amounts::WallKey()).spread.known ? Judgement::kWithinSpread
                                                    : Judgement::kAccepted;
  }
  if (!IsBeyondSpread(change)) return Judgement::kWithinSpread;
  const auto gain = static_cast<double>(OverallGain());
  return gain > kGainThatOutweighs * cost ? Judgement::kOutweighed : Judgement::kRegression;
}

bool DiffJudge::IsBeyondThreshold(const AmountChange& change) const {
  const AmountKind kind = change.kind();
  const bool is_new = change.from.count == 0;
  if (is_new && kind == AmountKind::kRange) return false;
  // With no times to tell, one large copy would be lost in the total count.
  if (is_new && kind == AmountKind::kMemory && options_.counts_only) {
    const std::int64_t moved = old_.MemoryBytes();
    if (Exceeds(moved, new_.MemoryBytes() - moved)) return true;
  }
  // A fused or renamed kernel appears too, so a new one is a regression only if the total is.
  if (is_new && kind != AmountKind::kMigration && kind != AmountKind::kCall) {
    const AmountKey total_key = Amounts::TotalKey();
    const AmountChange total = ChangeOf(total_key);
    if (!options_.floor_percent || kind == AmountKind::kTotal) return IsWorse(total);
    return Judge(total) == Judgement::kRegression;
  }
  return IsWorse(change);
}

bool DiffJudge::IsWorse(const AmountChange& change) const {
  return HasMore(change) || (!options_.counts_only && Exceeds(change.from.ns, change.cost_ns));
}

bool DiffJudge::HasMore(const AmountChange& change) const {
  const Amount& from = change.from;
  const Amount& to = change.to;
  if (HasOwnCount(change.kind()) && Exceeds(from.count, to.count - from.count)) return true;
  return from.bytes && to.bytes && Exceeds(*from.bytes, *to.bytes - *from.bytes);
}

bool DiffJudge::Exceeds(std::int64_t from, std::int64_t growth) const {
  if (!options_.threshold_percent) return false;
  return static_cast<double>(growth) >
         static_cast<double>(from) * *options_.threshold_percent / 100;
}

// The host is noisy, most of all during set-up. With no instances to show how noisy, only a wall
// time that is itself beyond the threshold is evidence.
bool DiffJudge::ClockConfirms(const AmountChange& change) const {
  if (!has_wall_) return true;
  const Amount from = old_.Of(Amounts::WallKey());
  const Amount to = new_.Of(Amounts::WallKey());
  if (!GrewBeyondSpread(from.spread, to.spread, FloorNs(AmountKind::kWall))) return false;
  const bool has_instances = change.from.spread.known && change.to.spread.known;
  return has_instances || HasMore(change) || Exceeds(from.ns, to.ns - from.ns);
}

bool DiffJudge::IsBeyondSpread(const AmountChange& change) const {
  // Counts and sizes are no matter of chance.
  if (HasMore(change)) return true;
  const AmountKey key = change.kind() == AmountKind::kRangeWork ? Amounts::TotalKey() : *change.key;
  const InstanceSpread from = old_.Of(key).spread;
  const double typical_ns = std::min(static_cast<double>(change.from.ns), from.by_median.total);
  const double threshold_ns = typical_ns * options_.threshold_percent.value_or(0) / 100;
  return GrewBeyondSpread(from, new_.Of(key).spread, std::max(threshold_ns, FloorNs(key.first)));
}

// The larger of the gains in wall time and in GPU time that are no matter of chance: they are
// beyond the spread, and beyond the threshold or made with fewer calls, as by a graph. There is
// none if the clock shows a loss.
std::int64_t DiffJudge::OverallGain() const {
  const auto wall_loss = static_cast<double>(GrowthOf(Amounts::WallKey()));
  if (!has_wall_ || wall_loss > FloorNs(AmountKind::kWall)) return 0;
  const bool has_calls = new_.coverage.at(AmountKind::kCall).state == CoverageState::kComplete;
  const bool fewer_calls = has_calls && Exceeds(old_.calls, old_.calls - new_.calls);
  std::int64_t largest = 0;
  for (const AmountKey& key : {Amounts::WallKey(), Amounts::TotalKey()}) {
    const Amount from = old_.Of(key);
    const Amount to = new_.Of(key);
    if (!fewer_calls && !Exceeds(from.ns, from.ns - to.ns)) continue;
    if (GrewBeyondSpread(to.spread, from.spread, FloorNs(key.first)))
      largest = std::max(largest, from.ns - to.ns);
  }
  return largest;
}

// Start-up alone can outlast all the GPU's work, so that is measured against its own total.
double DiffJudge::FloorNs(AmountKind kind) const {
  const std::int64_t whole = IsHostTime(kind) ? old_.Of(Amounts::WallKey()).ns : old_.gpu_ns;
  return static_cast<double>(whole) * options_.floor_percent.value_or(kShownPercent) / 100;
}

bool DiffJudge::Matters(const AmountChange& change) const {
  const AmountKind kind = change.kind();
  if (change.judgement != Judgement::kAccepted) return true;
  if (kind == AmountKind::kWall || kind == AmountKind::kTotal) return true;
  if (CountOrSizeDiffers(change) && !options_.floor_percent) return true;
  const std::int64_t size = std::abs(change.cost_ns);
  if (static_cast<double>(size) < FloorNs(kind)) return false;
  return CountOrSizeDiffers(change) || !options_.threshold_percent || Exceeds(change.from.ns, size);
}

bool DiffJudge::Complete() const {
  return std::all_of(old_.coverage.begin(), old_.coverage.end(), [&](const auto& entry) {
    const CoverageState state = entry.second.state;
    // What neither run asked for is no obstacle to comparing the rest.
    const bool harmless = state == CoverageState::kComplete || state == CoverageState::kOff;
    return !Judges(entry.first) || (harmless && new_.coverage.at(entry.first).state == state);
  });
}

std::vector<std::string> DiffJudge::CoverageNotes() const {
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

}  // namespace gpuprof::impl
