// The share of some records' time in which others were running too.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "lib/analyze/cover.h"
#include "lib/expect/gauge.h"

namespace gpuprof::impl {
namespace {

// When the other records ran. One that is on both sides does not overlap with itself.
class OtherRecords {
 public:
  OtherRecords(const HitSet& set, Taken taken, bool may_be_on_both_sides) {
    ForEachHit(set, taken, [&](const Hit& hit) {
      const Event& event = *hit.event;
      if (!event.timed()) return;
      Covers& covers = by_process_[hit.process];
      const std::int64_t reach = covers.once.spans().empty() ? 0 : covers.once.spans().back().end;
      covers.once.Add(event.start, event.end);
      if (!may_be_on_both_sides) return;
      if (reach > event.start) covers.twice.Add(event.start, std::min(reach, event.end));
      members_.insert(&event);
    });
  }

  [[nodiscard]] double OverlapNs(const Hit& hit) const {
    const auto covers = by_process_.find(hit.process);
    if (covers == by_process_.end() || !hit.event->timed()) return 0;
    const Cover& cover = members_.contains(hit.event) ? covers->second.twice : covers->second.once;
    return static_cast<double>(cover.Within({hit.event->start, hit.event->end}));
  }

 private:
  struct Covers {
    Cover once;
    Cover twice;  // when two or more ran
  };
  std::map<const Process*, Covers> by_process_;
  absl::flat_hash_set<const Event*> members_;
};

struct OverlapPartner {
  std::shared_ptr<const OtherRecords> sure;
  std::shared_ptr<const OtherRecords> all;
  bool open_ended;
  std::string doubt;
};

ShareTally TallyOverlap(const HitSet& set, const OtherRecords& others) {
  ShareTally tally;
  for (const Hit& hit : set.hits) {
    const double overlap = others.OverlapNs(hit);
    (hit.sure() ? tally.sure_yes : tally.doubtful_yes) += overlap;
    (hit.sure() ? tally.sure_no : tally.doubtful_no) +=
        static_cast<double>(hit.event->duration()) - overlap;
  }
  return tally;
}

Bounds OverlapBounds(const Inquiry& inquiry, const HitSet& set, const OverlapPartner& partner) {
  Flaws flaws(inquiry, set, kHasTime);
  const ShareTally least = TallyOverlap(set, *partner.sure);
  if (flaws.unusable || flaws.open_ended || least.sure_yes + least.sure_no == 0)
    return flaws.Undefined();
  if (!partner.doubt.empty()) flaws.Add(partner.doubt);
  const double most = partner.open_ended ? 1 : TallyOverlap(set, *partner.all).most();
  return {least.least(), most, true, flaws.text};
}

}  // namespace

Result<Gauge> OverlapGauge(const Inquiry& inquiry) {
  const Query& query = inquiry.query.records.front();
  const Result<Matching> others = FindMatches(inquiry.shared_model, query);
  if (!others.ok()) return others.status();
  const HitSet none;
  const HitSet& set = others->sets.empty() ? none : others->sets.front();
  Flaws flaws(inquiry.model, query, set, others->coverage, kHasTime);
  const std::vector<std::string>& own_notes = inquiry.matching.coverage.notes;
  for (const std::string& note : others->coverage.notes) {
    if (std::count(own_notes.begin(), own_notes.end(), note) == 0) flaws.Add(note);
  }
  if (!others->coverage.known() || flaws.unusable)
    return Gauge{[doubt = flaws.text](const HitSet&) { return UnknownBounds(doubt); }};

  const bool same_kind = SpecOf(query.subject).kind == SpecOf(inquiry.query.subject).kind;
  const auto sure = std::make_shared<const OtherRecords>(set, Taken::kSure, same_kind);
  const OverlapPartner partner{
      sure,
      flaws.doubtful ? std::make_shared<const OtherRecords>(set, Taken::kAll, same_kind) : sure,
      flaws.open_ended, flaws.text};
  Gauge gauge{
      [inquiry, partner](const HitSet& own) { return OverlapBounds(inquiry, own, partner); }};
  gauge.describe = [sure](const Hit& hit) {
    // In tenths, so that like records share a row.
    const auto duration = static_cast<double>(std::max<std::int64_t>(hit.event->duration(), 1));
    const double share = sure->OverlapNs(hit) / duration;
    return share == 0 ? "no overlap" : absl::StrFormat("overlap about %.1f", share);
  };
  gauge.judges_records = true;
  gauge.remarks = others->remarks;
  return gauge;
}

}  // namespace gpuprof::impl
