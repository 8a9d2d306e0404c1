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

void Narrow(Query& query, const Words& words, const Ledger& ledger, Random& random) {
  internal::Criteria& criteria = query.criteria;
  if (!words.ranges.empty()) {
    const int way = random.Below(10);
    if (way < 5) criteria.in.push_back(random.From(words.ranges));
    if (way == 0) criteria.in.push_back(random.From(words.ranges));
    if (way == 5 || way == 6) query.each = random.From(words.ranges);
    // Without calls, During goes by when the work ran, which the ledger does not know.
    if (way == 7 && !ledger.calls_were_off) criteria.during.push_back(random.From(words.ranges));
  }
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
  if (random.Percent(55)) {
    do {
      query.quantity = random.From(impl::Quantities()).quantity;
    } while (!impl::Validate(query).ok());
  }
  // The ledger lists only some calls.
  if (query.name && (entry.subject == Subject::kApiCalls || random.Percent(50)))
    query.name = entry.name;
  const bool is_directed =
      impl::SpecOf(entry.subject).argument == impl::SubjectSpec::Argument::kDirection;
  if (is_directed && random.Percent(50)) query.direction = entry.direction;
  return query;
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
  for (int i = 0; i < kSampled && !words.entries.empty(); ++i) {
    queries.push_back(RandomQuery(*random.From(words.entries), random));
    Narrow(queries.back(), words, ledger, random);
  }
  return queries;
}

std::vector<Statement> StatementsOf(const Query& query, const Truth& truth, Random& random) {
  const bool is_fraction = query.quantity == Quantity::kOccupancy;
  const auto lower = [&](double value) { return is_fraction ? value - 1e-6 : std::floor(value); };
  const auto upper = [&](double value) { return is_fraction ? value + 1e-6 : std::ceil(value); };
  const double floor = lower(truth.least.low);
  const double ceiling = upper(truth.greatest.high);
  const double no_limit = is_fraction ? 1 : kUnbounded;

  std::vector<Statement> statements;
  const auto say = [&](Relation relation, double bound, bool is_true, const char* fault) {
    Claim claim{relation, query, bound, {}};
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
