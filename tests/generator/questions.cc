#include "tests/generator/questions.h"

#include <gpuprof/records.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "lib/expect/vocabulary.h"

namespace gpuprof::generator {
namespace {

using internal::Claim;
using internal::Quantity;
using internal::Relation;

constexpr int kSampled = 40;

// The tags of the kernels that a trace shows under each number of a stream.
class ShownStreams : public RecordVisitor {
 public:
  void OnKernel(const KernelRecord& kernel) override {
    tags_[kernel.stream].insert(static_cast<int>(kernel.grid[1]));
  }
  void OnCopy(const CopyRecord& copy) override { tags_[copy.stream]; }
  void OnMemset(const MemsetRecord& memset) override { tags_[memset.stream]; }

  // Where CUDA's number for one stream is the trace's for another, the trace's holds.
  [[nodiscard]] bool MayMeanAnother(std::uint64_t id, int tag) const {
    const auto shown = tags_.find(id);
    return shown != tags_.end() && shown->second.count(tag) == 0;
  }

 private:
  std::map<std::uint64_t, std::set<int>> tags_;
};

// What occurred for sure. A name that never did is a mistake in the check.
struct Words {
  std::set<std::string> ranges;
  std::set<std::string> labels;
  std::set<std::uint64_t> streams;
  std::vector<const Entry*> entries;
};

Words WordsOf(const Ledger& ledger, const Recording& recording, const Placement& placement) {
  ShownStreams shown;
  std::ignore = Visit(recording.trace, shown);
  Words words;
  for (const Placed& placed : placement.entries) {
    const Entry& entry = placed.entry;
    if (placed.recorded != Fit::kYes || entry.count.low == 0) continue;
    words.entries.push_back(&entry);
    if (entry.subject == Subject::kRanges && entry.name != "mark") words.ranges.insert(entry.name);
    if (entry.subject == Subject::kAllocations && !entry.label.empty())
      words.labels.insert(entry.label);
    if (entry.stream == Entry::kAnyStream) continue;
    const std::uint64_t id = ledger.streams[static_cast<std::size_t>(entry.stream)].id;
    if (!shown.MayMeanAnother(id, TagOf(entry.stream))) words.streams.insert(id);
  }
  return words;
}

Query QueryOf(Subject subject, Quantity quantity) {
  Query query;
  query.subject = subject;
  query.quantity = quantity;
  if (impl::SpecOf(subject).argument == impl::SubjectSpec::Argument::kGlob) query.name = "*";
  return query;
}

void SkipOneOrTwo(Query& query, Random& random) {
  internal::Criteria& criteria = query.criteria;
  criteria.latest_range = query.each;
  if (!criteria.in.empty()) criteria.latest_range = criteria.in.back();
  if (!criteria.during.empty()) criteria.latest_range = criteria.during.back();
  if (criteria.latest_range) criteria.LatestInstances().skip = random.OneOf({1, 1, 2});
}

void Narrow(Query& query, const Words& words, const Ledger& ledger, Random& random) {
  internal::Criteria& criteria = query.criteria;
  if (!words.ranges.empty()) {
    const int way = random.Below(10);
    if (way < 5) criteria.in.push_back(random.From(words.ranges));
    if (way == 0) criteria.in.push_back(random.From(words.ranges));
    if (way == 5 || way == 6) query.each = random.From(words.ranges);
    // Without calls, During goes by when the work ran, which the ledger does not know.
    if (way == 7 && !ledger.calls_were_off) criteria.during.push_back(random.From(words.ranges));
    query.each_by_time = way == 6 && !ledger.calls_were_off;
    if (way < 8 && random.Percent(15)) SkipOneOrTwo(query, random);
  }
  if (!ledger.calls_were_off && random.Percent(10))
    criteria.thread = std::to_string(random.From(words.entries)->thread_id);
  const unsigned has = impl::SpecOf(query.subject).properties;
  if ((has & impl::kHasMemory) != 0 && !words.labels.empty() && random.Percent(40))
    criteria.memory = random.From(words.labels);
  if ((has & impl::kHasStream) != 0 && !words.streams.empty() && random.Percent(25))
    criteria.stream = static_cast<std::int64_t>(random.From(words.streams));
  if ((has & impl::kHasDevice) != 0 && random.Percent(10)) criteria.device = 0;
}

// About the same kind of record as `entry`.
Query RandomQuery(const Entry& entry, Random& random) {
  Query query = QueryOf(entry.subject, Quantity::kCount);
  if (random.Percent(70)) {
    do {
      const impl::QuantitySpec measure = random.From(impl::Quantities());
      // The ledger knows nothing of hardware counters.
      if ((measure.needs & impl::kHasCounters) != 0) continue;
      query.quantity = measure.quantity;
      query.number =
          query.quantity == Quantity::kPercentileTime ? random.OneOf({0, 25, 90, 99}) : 0;
      query.records.clear();
      if (query.quantity == Quantity::kOverlap)
        query.records = {
            QueryOf(random.OneOf({Subject::kKernels, Subject::kKernels, Subject::kCopies}),
                    Quantity::kCount)};
    } while (!impl::Validate(query).ok());
  }
  query.failed = entry.failed;
  query.unfreed = entry.subject == Subject::kAllocations && random.Percent(40) &&
                  query.quantity != Quantity::kPeakMemory;
  // The ledger lists only some calls.
  if (query.name && !entry.failed && (entry.subject == Subject::kApiCalls || random.Percent(50)))
    query.name = entry.name;
  const bool is_directed =
      impl::SpecOf(entry.subject).argument == impl::SubjectSpec::Argument::kDirection;
  if (is_directed && random.Percent(50)) query.direction = entry.direction;
  return query;
}

// By the count or the time of other records in the same ranges.
void Divide(Query& query, Random& random) {
  if (query.quantity != Quantity::kCount && query.quantity != Quantity::kTotalTime) return;
  Query divisor = QueryOf(random.OneOf({Subject::kKernels, Subject::kCopies}), query.quantity);
  divisor.criteria.in = query.criteria.in;
  divisor.criteria.instances = query.criteria.instances;
  divisor.each = query.each;
  divisor.each_by_time = query.each_by_time;
  query.divisor = {divisor};
}

// The checks that are asked of every recording, since the sample would seldom draw them.
void AddPerformanceQueries(const Words& words, std::vector<Query>& queries) {
  queries.emplace_back(QueryOf(Subject::kApiCalls, Quantity::kCount)).failed = true;
  queries.emplace_back(QueryOf(Subject::kAllocations, Quantity::kBytes)).unfreed = true;
  for (const char* kind : kKnownFindings)
    queries.emplace_back(QueryOf(Subject::kFindings, Quantity::kCount)).name = kind;
  if (words.ranges.count("pipeline") == 0) return;
  for (const Quantity quantity :
       {Quantity::kGpuBusy, Quantity::kLongestGap, Quantity::kBandwidth,
        Quantity::kBandwidthUtilization, Quantity::kFlopRate, Quantity::kFlopUtilization})
    queries.emplace_back(QueryOf(Subject::kRanges, quantity)).name = "pipeline";
  Query& hidden = queries.emplace_back(QueryOf(Subject::kCopies, Quantity::kOverlap));
  hidden.each = "pipeline";
  hidden.records = {QueryOf(Subject::kKernels, Quantity::kCount)};
}

std::vector<Query> Queries(const Words& words, const Ledger& ledger, Random& random) {
  std::vector<Query> queries;
  for (const impl::SubjectSpec& subject : impl::Subjects()) {
    const bool has_records = subject.subject < Subject::kFindings;
    if (subject.subject == Subject::kApiCalls || !has_records) continue;
    for (const Quantity quantity : {Quantity::kCount, Quantity::kBytes, Quantity::kPeakMemory}) {
      const Query query = QueryOf(subject.subject, quantity);
      if (impl::Validate(query).ok()) queries.push_back(query);
    }
  }
  // Kernels that ran outside the recording too, which are to count 0.
  for (int kernel = 0; kernel < kKernelCount; ++kernel) {
    if (ledger.counted[kernel] == 0) continue;
    queries.push_back(QueryOf(Subject::kKernels, Quantity::kCount));
    queries.back().name = NameOf(static_cast<Kernel>(kernel));
  }
  AddPerformanceQueries(words, queries);
  for (int i = 0; i < kSampled && !words.entries.empty(); ++i) {
    queries.push_back(RandomQuery(*random.From(words.entries), random));
    Narrow(queries.back(), words, ledger, random);
    if (random.Percent(20)) Divide(queries.back(), random);
  }
  return queries;
}

std::vector<Statement> StatementsOf(const Query& query, const Truth& truth, Random& random) {
  using impl::Dimension;
  const Dimension dimension = impl::DimensionOf(query);
  const bool is_whole = dimension == Dimension::kCount || dimension == Dimension::kBytes ||
                        dimension == Dimension::kTime;
  const auto lower = [&](double value) {
    return is_whole ? std::floor(value) : value * (1 - 1e-6);
  };
  const auto upper = [&](double value) {
    return is_whole ? std::ceil(value) : value * (1 + 1e-6) + 1e-9;
  };
  const double floor = lower(truth.least.low);
  const double ceiling = upper(truth.greatest.high);
  const double no_limit = dimension == Dimension::kFraction ? 1 : kUnbounded;

  std::vector<Statement> statements;
  const auto say = [&](Relation relation, double bound, bool is_true, const char* fault) {
    Claim claim{relation, query, bound, {}};
    if (!impl::ValidateBound(claim).ok()) return;
    const bool negate = random.Percent(10);
    if (negate) claim = {Relation::kNot, {}, 0, {claim}};
    statements.push_back({claim, is_true != negate, fault});
  };
  if (floor > 0) say(Relation::kGreaterEqual, floor, true, "too low");
  if (ceiling < no_limit) say(Relation::kLessEqual, ceiling, true, "too high");
  if (floor == ceiling) {
    const bool equal = random.Percent(50);
    say(equal ? Relation::kEqual : Relation::kNotEqual, floor, equal, "unequal");
    if (!query.each) return statements;
  }
  if (const double reached = lower(truth.greatest.low); reached > 0)
    say(Relation::kLess, reached, false, "too low");
  if (const double unpassed = upper(truth.least.high); unpassed < no_limit)
    say(Relation::kGreater, unpassed, false, "too high");
  return statements;
}

}  // namespace

std::vector<Question> Ask(const Ledger& ledger, const Recording& recording, Random& random) {
  const Placement placement = Place(ledger, recording);
  std::vector<Question> questions;
  std::set<std::string> asked;
  for (const Query& query : Queries(WordsOf(ledger, recording, placement), ledger, random)) {
    if (!asked.insert(impl::TextOf(query)).second) continue;
    if (const std::optional<Truth> truth = TruthOf(query, ledger, placement))
      questions.push_back({query, *truth, StatementsOf(query, *truth, random)});
  }
  return questions;
}

}  // namespace gpuprof::generator
