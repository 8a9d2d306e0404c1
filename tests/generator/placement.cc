#include "tests/generator/placement.h"

#include <algorithm>

namespace gpuprof::generator {
namespace {

Fit Within(Moment moment, const Period& period) {
  if (moment.after_ns < period.begin.before_ns || moment.before_ns > period.end.after_ns)
    return Fit::kNo;
  const bool inside =
      period.begin.after_ns < moment.before_ns && moment.after_ns < period.end.before_ns;
  return inside ? Fit::kYes : Fit::kMaybe;
}

Fit WithinAny(Moment moment, const std::vector<Period>& periods) {
  Fit fit = Fit::kNo;
  for (const Period& period : periods) fit = std::max(fit, Within(moment, period));
  return fit;
}

Fit Overlaps(const Period& range, const std::vector<Period>& windows) {
  Fit fit = Fit::kNo;
  for (const Period& window : windows) {
    if (range.end.after_ns < window.begin.before_ns || range.begin.before_ns > window.end.after_ns)
      continue;
    const bool surely = range.end.before_ns > window.begin.after_ns &&
                        range.begin.after_ns < window.end.before_ns &&
                        window.begin.after_ns < window.end.before_ns;
    fit = std::max(fit, surely ? Fit::kYes : Fit::kMaybe);
  }
  return fit;
}

Fit AtMostMaybe(Fit fit) { return std::min(fit, Fit::kMaybe); }

class Placer {
 public:
  Placer(const Ledger& ledger, const Recording& recording)
      : ranges_(ledger.ranges), windows_(recording.windows) {
    for (const RangeEntry& range : ranges_) {
      // One that began while no Session was open is not recorded, though it was real.
      const Fit logged = std::max(Fit::kMaybe, WithinAny(range.open.begin, ledger.sessions));
      Fit whole = Fit::kNo;
      for (const Period& window : windows_) {
        whole = std::max(
            whole, std::min(Within(range.open.begin, window), Within(range.open.end, window)));
      }
      placed_.push_back({std::min(logged, Overlaps(range.open, windows_)), whole});
    }
    for (std::size_t i = 0; i < ranges_.size(); ++i) enclosing_.push_back(Enclosing(i));
  }

  [[nodiscard]] const std::vector<PlacedRange>& ranges() const { return placed_; }

  [[nodiscard]] Placed PlaceEntry(const Entry& entry) const {
    Placed placed{entry, WithinAny(entry.call, windows_), Owners(entry.thread, entry.call),
                  OpenAt(entry.call)};
    if (entry.subject == Subject::kAllocations) placed.unfreed = Unfreed(entry);
    if (entry.settled_ns == 0) return placed;
    // Unified Memory goes with its cause or by time, so only what both give is sure.
    const Moment moving{entry.call.before_ns, entry.settled_ns};
    placed.recorded = std::max(placed.recorded, AtMostMaybe(WithinAny(moving, windows_)));
    placed.during = OpenAt(moving);
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      if (placed.in[i] != placed.during[i]) placed.in[i] = Fit::kMaybe;
    }
    return placed;
  }

  [[nodiscard]] Placed PlaceRange(std::size_t index) const {
    const RangeEntry& range = ranges_[index];
    const PlacedRange& placed = placed_[index];
    Entry entry;
    entry.subject = Subject::kRanges;
    entry.name = range.name;
    entry.range = index;
    entry.thread_id = range.thread_id;
    entry.call = range.open.begin;
    entry.done_ns = range.open.end.after_ns;
    entry.time_ns = placed.whole == Fit::kYes ? TimeOf(range) : Interval{0, kUnbounded};
    Placed result{entry, placed.recorded, enclosing_[index], OpenAt(range.open.begin)};
    if (WithinAny(range.open.begin, windows_) == Fit::kYes) return result;
    // Its beginning is moved to the window's, where other ranges may be open.
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      result.in[i] = placed_[i].recorded == Fit::kNo ? Fit::kNo : Fit::kMaybe;
      result.during[i] = result.in[i];
    }
    return result;
  }

 private:
  static Interval TimeOf(const RangeEntry& range) {
    constexpr double kSlackNs = 50'000;  // ranges have a clock of their own
    const auto least = static_cast<double>(range.open.end.before_ns - range.open.begin.after_ns);
    const auto most = static_cast<double>(range.open.end.after_ns - range.open.begin.before_ns);
    return {std::max(0.0, 0.99 * least - kSlackNs), 1.01 * most + kSlackNs};
  }

  // No trace can tell what became of it between two windows.
  [[nodiscard]] Fit Unfreed(const Entry& allocation) const {
    if (WithinAny(allocation.freed, windows_) == Fit::kYes) return Fit::kNo;
    const bool held = !windows_.empty() && Within(allocation.call, windows_.back()) == Fit::kYes &&
                      allocation.freed.before_ns > windows_.back().end.after_ns;
    return held ? Fit::kYes : Fit::kMaybe;
  }

  // Sure only of ranges that the trace is sure to have.
  [[nodiscard]] Fit Known(std::size_t index) const {
    return std::max(Fit::kMaybe, placed_[index].recorded);
  }

  [[nodiscard]] std::vector<Fit> OpenAt(Moment moment) const {
    std::vector<Fit> open;
    for (std::size_t i = 0; i < ranges_.size(); ++i)
      open.push_back(std::min(Within(moment, ranges_[i].open), Known(i)));
    return open;
  }

  // Adds what a token for `parent` brings: that range, and those around it while they last.
  void Carry(int parent, Fit holds_token, const std::vector<Fit>& open,
             std::vector<Fit>& owners) const {
    const auto index = static_cast<std::size_t>(parent);
    if (parent < 0 || holds_token == Fit::kNo || index >= enclosing_.size()) return;
    const Fit carried = std::min(holds_token, Known(index));
    owners[index] = std::max(owners[index], carried);
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      const Fit lasts = std::max(Fit::kMaybe, open[i]);
      owners[i] = std::max(owners[i], std::min({carried, enclosing_[index][i], lasts}));
    }
  }

  [[nodiscard]] std::vector<Fit> Owners(int thread, Moment moment) const {
    const std::vector<Fit> open = OpenAt(moment);
    std::vector<Fit> owners(ranges_.size(), Fit::kNo);
    bool has_range = false;
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      const RangeEntry& range = ranges_[i];
      if (range.roams) {
        owners[i] = std::max(owners[i], AtMostMaybe(open[i]));
      } else if (range.thread == thread) {
        owners[i] = std::max(owners[i], open[i]);
        has_range |= open[i] == Fit::kYes;
        Carry(range.parent, open[i], open, owners);
      }
    }
    // A thread with no range may be at work for any that is open.
    for (std::size_t i = 0; !has_range && i < ranges_.size(); ++i)
      owners[i] = std::max(owners[i], AtMostMaybe(open[i]));
    return owners;
  }

  [[nodiscard]] std::vector<Fit> Enclosing(std::size_t index) const {
    const RangeEntry& range = ranges_[index];
    std::vector<Fit> owners = Owners(range.thread, range.open.begin);
    Carry(range.parent, Fit::kYes, OpenAt(range.open.begin), owners);
    return owners;
  }

  const std::vector<RangeEntry>& ranges_;
  const std::vector<Period>& windows_;
  std::vector<PlacedRange> placed_;
  std::vector<std::vector<Fit>> enclosing_;  // for each range, those that own its beginning
};

}  // namespace

Placement Place(const Ledger& ledger, const Recording& recording) {
  const Placer placer(ledger, recording);
  Placement placement{{}, placer.ranges(), recording.windows.size()};
  for (const Entry& entry : ledger.entries) placement.entries.push_back(placer.PlaceEntry(entry));
  for (std::size_t i = 0; i < ledger.ranges.size(); ++i)
    placement.entries.push_back(placer.PlaceRange(i));
  return placement;
}

}  // namespace gpuprof::generator
