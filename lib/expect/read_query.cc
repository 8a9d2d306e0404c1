#include "lib/expect/read_query.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/expect/evidence.h"
#include "lib/expect/gauge.h"
#include "lib/expect/read_findings.h"

namespace gpuprof::impl {
namespace {

// What a Reading's evidence needs later. The gauge refers to the rest.
struct MeasuredRecords {
  std::shared_ptr<const Model> model;
  Query query;
  Matching matching;
  Gauge gauge{};
};

// When too little matched, what did run is the clue.
std::string WhatElseRan(const std::shared_ptr<const Model>& model, Query query) {
  if (query.name.value_or("*") == "*" && !query.direction) return "";
  query.name = "*";
  query.direction.reset();
  const Result<Matching> wider = FindMatches(model, WithoutEach(query));
  const std::string table =
      wider.ok() && !wider->sets.empty() ? EvidenceTable(*model, query, wider->sets[0]) : "";
  return table.empty() ? ""
                       : absl::StrCat("  Nothing matches. ", SpecOf(query.subject).word,
                                      "() there are:\n", table);
}

std::string EvidenceOf(const MeasuredRecords& records, const HitSet& set,
                       const Reading::Decides& decides) {
  const Gauge& gauge = records.gauge;
  if (set.hits.empty()) return WhatElseRan(records.model, records.query);
  if (gauge.evidence) return gauge.evidence(set);
  HitSet deciding;
  HitSet alone;
  for (std::size_t i = 0; gauge.judges_records && decides && i < set.hits.size(); ++i) {
    alone.hits.assign(1, set.hits[i]);
    if (decides(gauge.measure(alone))) deciding.hits.push_back(set.hits[i]);
  }
  return EvidenceTable(*records.model, records.query, deciding.hits.empty() ? set : deciding,
                       gauge.describe);
}

// A range that reaches past the recording may have launched more.
void WidenForCutInstance(Bounds& bounds) {
  if (!bounds.only_rises) bounds.low = 0;
  bounds.high = kInfinity;
  bounds.doubt = "This instance reaches past an edge of the recording.";
}

Result<Reading> ReadRecords(const std::shared_ptr<const Model>& model, const Query& query) {
  Result<Matching> found = FindMatches(model, query);
  if (!found.ok()) return found.status();
  const auto records =
      std::make_shared<MeasuredRecords>(MeasuredRecords{model, query, *std::move(found)});
  const Matching& matching = records->matching;
  Reading reading{{}, matching.coverage, matching.instances_missing, matching.remarks};
  if (!matching.coverage.known()) return reading;

  Result<Gauge> gauge =
      SpecOf(query.quantity).make_gauge({records->model, *model, records->query, matching});
  if (!gauge.ok()) return gauge.status();
  records->gauge = *std::move(gauge);
  AddUnlessPresent(records->gauge.remarks, reading.remarks);
  reading.parts.reserve(matching.sets.size());
  HitSet room;
  for (const HitSet& set : matching.sets) {
    Bounds bounds =
        matching.coverage.unsure
            ? UnknownBounds()
            : records->gauge.measure(records->gauge.reads_totals ? set : set.Filled(room));
    if (set.instance != nullptr && set.instance->cut && bounds.defined) WidenForCutInstance(bounds);
    reading.parts.push_back({set.process, set.instance, std::move(bounds)});
  }
  reading.evidence = [records](std::size_t part, const Reading::Decides& decides) {
    HitSet own_room;
    return EvidenceOf(*records, records->matching.sets[part].Filled(own_room), decides);
  };
  return reading;
}

Result<Reading> ReadOneMeasure(const std::shared_ptr<const Model>& model, const Query& query) {
  return query.subject == Subject::kFindings ? ReadFindings(model, query)
                                             : ReadRecords(model, query);
}

// One side of a ratio.
struct RatioSide {
  Query query;
  Reading reading;

  [[nodiscard]] std::string Evidence(std::size_t part) const {
    const Dimension dimension = DimensionOf(query);
    return absl::StrCat("  ", TextOf(query), " is ",
                        BoundsText(reading.parts[part].bounds, dimension), "\n",
                        reading.evidence(part, nullptr));
  }
};

using PartPair = std::pair<std::size_t, std::size_t>;

// A side without Each goes with every instance of the other. If both have it, the instances that
// both chose go with themselves.
std::vector<PartPair> PairParts(const RatioSide& dividend, const RatioSide& divisor) {
  const std::vector<Reading::Part>& above = dividend.reading.parts;
  const std::vector<Reading::Part>& below = divisor.reading.parts;
  std::vector<PartPair> pairs;
  if (above.empty() || below.empty()) return pairs;
  if (!dividend.query.each) {
    for (std::size_t i = 0; i < below.size(); ++i) pairs.emplace_back(0, i);
    return pairs;
  }
  std::map<const RangeEvent*, std::size_t> by_instance;
  for (std::size_t i = 0; i < below.size(); ++i) by_instance[below[i].instance] = i;
  for (std::size_t i = 0; i < above.size(); ++i) {
    const auto partner = by_instance.find(divisor.query.each ? above[i].instance : nullptr);
    if (partner != by_instance.end()) pairs.emplace_back(i, partner->second);
  }
  return pairs;
}

Reading ReadingOfRatio(RatioSide dividend, RatioSide divisor) {
  const Reading& above = dividend.reading;
  const Reading& below = divisor.reading;
  Reading ratio{
      {}, above.coverage, above.instances_missing || below.instances_missing, above.remarks};
  ratio.coverage.state = std::max(above.coverage.state, below.coverage.state);
  AddUnlessPresent(below.coverage.notes, ratio.coverage.notes);
  AddUnlessPresent(below.remarks, ratio.remarks);
  std::vector<PartPair> pairs = PairParts(dividend, divisor);
  for (const auto& [upper, lower] : pairs) {
    const Reading::Part& named = dividend.query.each ? above.parts[upper] : below.parts[lower];
    ratio.parts.push_back({named.process, named.instance,
                           Quotient(above.parts[upper].bounds, below.parts[lower].bounds)});
  }
  if (pairs.empty() && !above.parts.empty() && !below.parts.empty())
    ratio.coverage.notes.emplace_back("The two sides have no instance in common.");
  ratio.evidence = [first = std::move(dividend), second = std::move(divisor),
                    parts = std::move(pairs)](std::size_t part, const Reading::Decides&) {
    return first.Evidence(parts[part].first) + second.Evidence(parts[part].second);
  };
  return ratio;
}

}  // namespace

Result<Reading> ReadQuery(const std::shared_ptr<const Model>& model, const Query& query) {
  const bool of_timing = query.subject == Subject::kTiming ||
                         (!query.divisor.empty() && query.divisor[0].subject == Subject::kTiming);
  if (of_timing) {
    return Status(StatusCode::kInvalidArgument,
                  TextOf(query) + " is a measure of a Timing, not of a Trace.",
                  "Check the result of Repeat or Compare, or use BusyTime().");
  }
  if (Status valid = Validate(query); !valid.ok()) return valid;
  if (query.divisor.empty()) return ReadOneMeasure(model, query);

  Query dividend = query;
  dividend.divisor.clear();
  Result<Reading> above = ReadOneMeasure(model, dividend);
  Result<Reading> below = ReadOneMeasure(model, query.divisor[0]);
  // A mistake on one side must not hide behind missing data on the other.
  if (below.status().code() == StatusCode::kInvalidArgument) return below.status();
  if (!above.ok()) return above.status();
  if (!below.ok()) return below.status();
  return ReadingOfRatio({dividend, *std::move(above)}, {query.divisor[0], *std::move(below)});
}

}  // namespace gpuprof::impl
