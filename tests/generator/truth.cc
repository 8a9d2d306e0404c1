#include "tests/generator/truth.h"

#include <algorithm>
#include <string>

namespace gpuprof::generator {
namespace {

using internal::Quantity;

Fit From(bool condition) { return condition ? Fit::kYes : Fit::kNo; }

bool Matches(const std::string& glob, const std::string& name) {
  return glob.back() == '*' ? name.rfind(glob.substr(0, glob.size() - 1), 0) == 0 : name == glob;
}

Fit AnyRange(const std::string& glob, const std::vector<Fit>& fits, const Ledger& ledger) {
  Fit fit = Fit::kNo;
  for (std::size_t i = 0; i < fits.size(); ++i) {
    if (Matches(glob, ledger.ranges[i].name)) fit = std::max(fit, fits[i]);
  }
  return fit;
}

Fit OnStream(std::int64_t id, const Entry& entry, const Ledger& ledger) {
  if (entry.stream == Entry::kAnyStream) return Fit::kMaybe;
  const StreamEntry& stream = ledger.streams[static_cast<std::size_t>(entry.stream)];
  if (stream.id != static_cast<std::uint64_t>(id)) return Fit::kNo;
  return stream.stream == kPerThreadStream ? Fit::kMaybe : Fit::kYes;
}

// Whether the query selects it, but for the windows and Each.
Fit Selects(const Query& query, const Placed& placed, const Ledger& ledger) {
  const Entry& entry = placed.entry;
  const internal::Criteria& criteria = query.criteria;
  if (entry.subject != query.subject) return Fit::kNo;
  Fit fit = std::min({From(Matches(query.name.value_or("*"), entry.name)),
                      From(query.direction.value_or(entry.direction) == entry.direction),
                      From(criteria.memory.value_or(entry.label) == entry.label)});
  if (criteria.device && entry.on_host) fit = std::min(fit, Fit::kMaybe);
  if (criteria.stream) fit = std::min(fit, OnStream(*criteria.stream, entry, ledger));
  for (const std::string& glob : criteria.in)
    fit = std::min(fit, AnyRange(glob, placed.in, ledger));
  for (const std::string& glob : criteria.during)
    fit = std::min(fit, AnyRange(glob, placed.during, ledger));
  return fit;
}

// The entries that are selected for sure, and all that may be.
struct Hits {
  std::vector<const Entry*> sure;
  std::vector<const Entry*> all;

  void Add(const Entry& entry, Fit fit) {
    if (fit != Fit::kNo) all.push_back(&entry);
    if (fit == Fit::kYes && entry.count.low > 0) sure.push_back(&entry);
  }
};

template <class F>
Interval Sum(const Hits& hits, F amount) {
  Interval sum;
  for (const Entry* entry : hits.sure) sum.low += amount(*entry).low;
  for (const Entry* entry : hits.all) sum.high += amount(*entry).high;
  return sum;
}

template <class F>
Interval Greatest(const Hits& hits, F amount) {
  Interval most{-kUnbounded, -kUnbounded};
  for (const Entry* entry : hits.sure) most.low = std::max(most.low, amount(*entry).low);
  for (const Entry* entry : hits.all) most.high = std::max(most.high, amount(*entry).high);
  return most;
}

Interval Negated(Interval interval) { return {-interval.high, -interval.low}; }

Interval TotalTime(const Entry& entry) {
  return {entry.count.low * entry.time_ns.low, entry.count.high * entry.time_ns.high};
}

std::optional<Interval> MedianTime(const Hits& hits) {
  if (hits.sure.size() != hits.all.size()) return std::nullopt;
  std::vector<double> lows;
  std::vector<double> highs;
  for (const Entry* entry : hits.all) {
    const bool is_vague =
        entry->count.low != entry->count.high || entry->time_ns.high == kUnbounded;
    if (is_vague) return std::nullopt;
    lows.insert(lows.end(), static_cast<std::size_t>(entry->count.low), entry->time_ns.low);
    highs.insert(highs.end(), static_cast<std::size_t>(entry->count.low), entry->time_ns.high);
  }
  std::sort(lows.begin(), lows.end());
  std::sort(highs.begin(), highs.end());
  return Interval{lows[(lows.size() - 1) / 2], highs[highs.size() / 2]};
}

// A peak is reached at some allocation.
Interval PeakMemory(const Hits& hits) {
  Interval peak;
  for (const Entry* latest : hits.all) {
    const std::int64_t now_ns = latest->call.after_ns;
    Interval held;
    for (const Entry* entry : hits.sure) {
      if (entry->call.after_ns <= now_ns && now_ns < entry->freed.before_ns)
        held.low += entry->bytes.low;
    }
    for (const Entry* entry : hits.all) {
      if (entry->call.before_ns <= now_ns && now_ns <= entry->freed.after_ns)
        held.high += entry->bytes.high;
    }
    peak = {std::max(peak.low, held.low), std::max(peak.high, held.high)};
  }
  return peak;
}

std::optional<Interval> Measure(Quantity quantity, const Hits& hits) {
  const auto time_of = [](const Entry& entry) { return entry.time_ns; };
  if (quantity == Quantity::kCount)
    return Sum(hits, [](const Entry& entry) { return entry.count; });
  if (quantity == Quantity::kBytes)
    return Sum(hits, [](const Entry& entry) { return entry.bytes; });
  if (quantity == Quantity::kTotalTime) return Sum(hits, TotalTime);
  if (quantity == Quantity::kPeakMemory) return PeakMemory(hits);
  if (quantity == Quantity::kBusyTime)
    return Interval{std::max(0.0, Greatest(hits, time_of).low), Sum(hits, TotalTime).high};
  if (hits.sure.empty()) return std::nullopt;
  switch (quantity) {
    case Quantity::kMaxTime:
      return Greatest(hits, time_of);
    case Quantity::kMedianTime:
      return MedianTime(hits);
    case Quantity::kRegisters:
      return Greatest(hits, [](const Entry& entry) { return entry.registers; });
    case Quantity::kOccupancy:
      return Negated(Greatest(hits, [](const Entry& entry) { return Negated(entry.occupancy); }));
    default:
      return std::nullopt;
  }
}

// An instance that reaches past the recording is still the whole of what it launched.
std::optional<Interval> MeasureInstance(const Query& query, std::size_t range, const Ledger& ledger,
                                        const Placement& placement) {
  const Fit whole = placement.ranges[range].whole;
  const bool adds_up = query.quantity == Quantity::kCount || query.quantity == Quantity::kBytes;
  if (whole != Fit::kYes && !adds_up) return std::nullopt;
  Hits hits;
  for (const Placed& placed : placement.entries) {
    Fit counts = placed.recorded;
    if (whole != Fit::kYes && counts != Fit::kYes)
      counts = whole == Fit::kNo ? Fit::kYes : Fit::kMaybe;
    hits.Add(placed.entry, std::min({Selects(query, placed, ledger), placed.in[range], counts}));
  }
  return Measure(query.quantity, hits);
}

std::optional<Truth> TruthOfEach(const Query& query, const Ledger& ledger,
                                 const Placement& placement) {
  Truth truth{{kUnbounded, kUnbounded}, {0, 0}};
  for (std::size_t i = 0; i < ledger.ranges.size(); ++i) {
    const PlacedRange& range = placement.ranges[i];
    if (range.recorded == Fit::kNo || !Matches(*query.each, ledger.ranges[i].name)) continue;
    const std::optional<Interval> value = MeasureInstance(query, i, ledger, placement);
    if (!value) return std::nullopt;
    truth.past_edge |= range.whole != Fit::kYes;
    truth.least.low = std::min(truth.least.low, value->low);
    truth.greatest.high = std::max(truth.greatest.high, value->high);
    if (range.recorded != Fit::kYes) continue;
    truth.least.high = std::min(truth.least.high, value->high);
    truth.greatest.low = std::max(truth.greatest.low, value->low);
  }
  return truth;
}

}  // namespace

std::optional<Truth> TruthOf(const Query& query, const Ledger& ledger, const Placement& placement) {
  if (query.each) return TruthOfEach(query, ledger, placement);
  Hits hits;
  for (const Placed& placed : placement.entries)
    hits.Add(placed.entry, std::min(Selects(query, placed, ledger), placed.recorded));
  const std::optional<Interval> value = Measure(query.quantity, hits);
  if (!value) return std::nullopt;
  return Truth{*value, *value};
}

}  // namespace gpuprof::generator
