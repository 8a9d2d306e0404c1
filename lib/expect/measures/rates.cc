// Bytes and FLOPs per second: of copies by their records, and of ranges by what they declared.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "lib/analyze/declared_work.h"
#include "lib/analyze/shape_names.h"
#include "lib/base/text.h"
#include "lib/expect/evidence.h"
#include "lib/expect/gauge.h"
#include "lib/expect/measures/work_of_ranges.h"

namespace gpuprof::impl {
namespace {

Bounds PerSecond(Bounds amount, const Bounds& ns) {
  amount.low *= 1e9;
  amount.high *= 1e9;
  return Quotient(amount, ns);
}

Gauge TransferRateGauge(const Inquiry& inquiry) {
  const Gauge bytes = *BytesGauge(inquiry);
  const Gauge time = *TotalTimeGauge(inquiry);
  const auto measure = [inquiry, bytes, time](const HitSet& set) {
    if (set.Totals(inquiry.model).all.hits == 0) return Flaws(inquiry, set, 0).Undefined();
    return PerSecond(bytes.measure(set), time.measure(set));
  };
  // Pageable memory is the usual reason for a slow copy.
  const auto memories = [inquiry](const Hit& hit) {
    const Shape& shape = inquiry.model.ShapeOf(*hit.event);
    return absl::StrCat(MemoryKindLabel(shape.source_memory), " to ",
                        MemoryKindLabel(shape.target_memory));
  };
  Gauge gauge{measure, {}, true};
  gauge.reads_totals = true;
  if (inquiry.query.subject == Subject::kCopies) gauge.describe = memories;
  return gauge;
}

enum class RateUnit { kPerSecond, kShareOfPeak };

class DeclaredRate {
 public:
  DeclaredRate(const Inquiry& inquiry, DeclaredType type, RateUnit unit)
      : model_(inquiry.model), type_(type), unit_(unit), work_(inquiry) {}

  Bounds Measure(const HitSet& set) {
    Flaws flaws = work_.FlawsOf(set);
    if (flaws.unusable || set.hits.empty()) return flaws.Undefined();
    Bounds amount{0, 0, true, flaws.text};
    Bounds time{0, 0};
    for (const Hit& hit : set.hits) {
      const Result<double> own = AmountOf(hit);
      if (!own.ok()) {
        flaws.Add(own.status().ToString());
        return flaws.Undefined();
      }
      amount.high += *own;
      time.high += static_cast<double>(work_.Of(hit).possible.time.busy());
      if (!hit.sure()) continue;
      amount.low += *own;
      time.low += static_cast<double>(work_.Of(hit).sure.time.busy());
    }
    if (flaws.open_ended) return flaws.Undefined();
    if (time.high == 0) return UnknownBounds(kNoWork);
    return PerSecond(amount, time);
  }

  // The two sides of the rate, and the kernels that took the time.
  std::string Evidence(const Inquiry& inquiry, const HitSet& set) {
    double declared = 0;
    double busy_ns = 0;
    ForEachHit(set, Taken::kSure, [&](const Hit& hit) {
      declared += DeclaredBy(hit).value_or(0);
      busy_ns += static_cast<double>(work_.Of(hit).sure.time.busy());
    });
    if (declared == 0) return "";
    const std::string amount =
        type_ == kDeclaredBytes ? HumanBytes(declared) : absl::StrCat(declared, " FLOPs");
    Query kernels;
    kernels.criteria = inquiry.query.criteria;
    kernels.criteria.in.push_back(inquiry.query.name.value_or("*"));
    kernels.quantity = Quantity::kTotalTime;
    const Result<Matching> ran = FindMatches(inquiry.shared_model, kernels);
    const bool listed = set.instance == nullptr && ran.ok() && !ran->sets.empty();
    return absl::StrCat("  The ranges declared ", amount, ", and their work took ",
                        HumanTime(busy_ns), ".\n",
                        listed ? EvidenceTable(model_, kernels, ran->sets.front()) : "");
  }

 private:
  static constexpr char kNoWork[] = "The ranges launched no GPU work, so there is no such value.";

  std::optional<double> DeclaredBy(const Hit& range) {
    const auto entry = declared_.try_emplace(range.process, model_, *range.process);
    return entry.first->second.Of(WorkOfRanges::RangeOf(range), type_);
  }

  // For a share of the peak, in the seconds that it would take at the peak.
  Result<double> AmountOf(const Hit& range) {
    const std::optional<double> declared = DeclaredBy(range);
    if (!declared) {
      const bool bytes = type_ == kDeclaredBytes;
      return Status(
          StatusCode::kFailedPrecondition,
          absl::StrCat("The trace has no declared ", bytes ? "bytes" : "FLOPs",
                       " for an instance of ", Quoted(model_.RangeName(*range.event)), "."),
          absl::StrCat("Call ", bytes ? "DeclareBytes" : "DeclareFlops",
                       " on each such gpuprof::Range."));
    }
    if (unit_ == RateUnit::kPerSecond || *declared == 0) return *declared;
    const InstanceWork& work = work_.Of(range);
    if (work.possible.devices == 0) return Status(StatusCode::kFailedPrecondition, kNoWork);
    if (work.sure.devices != work.possible.devices)
      return Status(StatusCode::kFailedPrecondition, "So it is unknown which devices they used.");
    const std::optional<double> peak = PeakRate(*range.process, work.sure.devices, type_);
    if (!peak) return Status(StatusCode::kFailedPrecondition, kNoPeakNote);
    return *declared / *peak;
  }

  const Model& model_;
  DeclaredType type_;
  RateUnit unit_;
  WorkOfRanges work_;
  std::map<const Process*, DeclaredWork> declared_;
};

Gauge DeclaredRateGauge(const Inquiry& inquiry, DeclaredType type, RateUnit unit) {
  const auto rate = std::make_shared<DeclaredRate>(inquiry, type, unit);
  Gauge gauge{[rate](const HitSet& set) { return rate->Measure(set); }};
  gauge.evidence = [inquiry, rate](const HitSet& set) { return rate->Evidence(inquiry, set); };
  return gauge;
}

}  // namespace

Result<Gauge> BandwidthGauge(const Inquiry& inquiry) {
  if (inquiry.query.subject != Subject::kRanges) return TransferRateGauge(inquiry);
  return DeclaredRateGauge(inquiry, kDeclaredBytes, RateUnit::kPerSecond);
}

Result<Gauge> FlopRateGauge(const Inquiry& inquiry) {
  return DeclaredRateGauge(inquiry, kDeclaredFlops, RateUnit::kPerSecond);
}

Result<Gauge> BandwidthUtilizationGauge(const Inquiry& inquiry) {
  return DeclaredRateGauge(inquiry, kDeclaredBytes, RateUnit::kShareOfPeak);
}

Result<Gauge> FlopUtilizationGauge(const Inquiry& inquiry) {
  return DeclaredRateGauge(inquiry, kDeclaredFlops, RateUnit::kShareOfPeak);
}

}  // namespace gpuprof::impl
