#include "lib/report/diff_amounts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "lib/analyze/read_limit.h"
#include "lib/analyze/shape_names.h"
#include "lib/base/text.h"
#include "lib/report/diff_spans.h"
#include "lib/report/range_totals.h"

namespace gpuprof::impl {
namespace {

// Of a range's ancestors in its name. Deep nesting would otherwise take quadratic memory.
constexpr std::size_t kMaxAncestorsWidth = 400;

// Where any of the `essential` groups of sources has no data, nothing at all is known.
Assessment CoverageOfAmount(const Selection& selection, Sources sources,
                            std::initializer_list<Sources> essential = {}) {
  for (const Sources needed : essential) {
    if (Assessment part = Assess(selection.model(), needed); !part.known()) return part;
  }
  const Assessment own = Assess(selection.model(), sources);
  return own.known() ? selection.Coverage(sources | selection.needs()) : own;
}

std::map<AmountKind, Assessment> CoverageByKind(const Selection& selection) {
  const Sources ranges = RangeSourcesOf(selection.model());
  const Sources attribution = Bit(Source::kAttribution);
  const Assessment work = CoverageOfAmount(selection, kGpuWork);
  return {{AmountKind::kKernel, CoverageOfAmount(selection, Bit(Source::kKernels))},
          {AmountKind::kMemory,
           CoverageOfAmount(selection, Bit(Source::kCopies) | Bit(Source::kMemsets))},
          {AmountKind::kMigration, CoverageOfAmount(selection, kMigrations)},
          {AmountKind::kRange, CoverageOfAmount(selection, ranges)},
          {AmountKind::kRangeWork,
           CoverageOfAmount(selection, ranges | kGpuWork | attribution, {attribution, ranges})},
          {AmountKind::kTotal, work},
          {AmountKind::kCall, CoverageOfAmount(selection, Bit(Source::kApiCalls))},
          {AmountKind::kIdle, work},
          {AmountKind::kWall, work}};
}

class AmountCounter {
 public:
  explicit AmountCounter(const Selection& selection)
      : selection_(selection), model_(selection.model()) {}

  Amounts Count() && {
    amounts_.coverage = CoverageByKind(selection_);
    for (const Process& process : model_.processes) AddProcess(process);
    for (auto& [key, sum] : sums_) {
      sum.amount.spread = std::move(sum.times).SpreadOver(amounts_.instances);
      AmountOf(key) = sum.amount;
    }
    sums_.clear();
    AddRanges();
    return std::move(amounts_);
  }

 private:
  struct Sum {
    Amount amount;
    InstanceTimes times;

    void Add(std::int64_t count, std::int64_t ns, std::uint32_t instance) {
      AddTo(amount.count, count);
      AddTo(amount.ns, ns);
      if (instance != kNone) times.Add(instance, ns);
    }
    void AddBytes(std::int64_t bytes) {
      std::int64_t total = amount.bytes.value_or(0);
      AddTo(total, bytes);
      amount.bytes = total;
    }
  };

  Amount& AmountOf(const AmountKey& key) {
    const auto [entry, added] = amounts_.by_key.try_emplace(key);
    // With its node, and as much again for its change.
    if (added) allowance_.Charge(2 * (sizeof *entry + 4 * sizeof(void*)) + key.second.size());
    return entry->second;
  }

  void AddProcess(const Process& process) {
    SelectedSpans spans(selection_, process, range_shapes_);
    selection_.TakeUndecided();  // they are counted again below, by kind
    for (const Kind kind : kGpuKinds) AddWork(process, kind, spans);
    AddMigrations(process, spans);
    AddCalls(process, spans);
    for (const SelectedSpans::Span& span : spans.all()) {
      if (!spans.are_instances() && span.wall_ns() == 0) continue;
      const std::uint32_t instance =
          spans.are_instances() ? static_cast<std::uint32_t>(amounts_.instances++) : kNone;
      sums_[Amounts::WallKey()].Add(1, span.wall_ns(), instance);
      sums_[Amounts::IdleKey()].Add(1, span.wall_ns() - span.busy_ns, instance);
    }
  }

  // Instances are numbered on from those of earlier processes.
  std::uint32_t InstanceOf(SelectedSpans& spans, Kind kind, const Event& event) const {
    if (!spans.are_instances() || spans.all().empty()) return kNone;
    return static_cast<std::uint32_t>(amounts_.instances) + spans.IndexOf(kind, event);
  }

  // `key` must depend on the kind and shape alone.
  template <class F>
  Sum& SumOf(Kind kind, const Event& event, F key) {
    std::vector<Sum*>& by_shape = by_shape_[IndexOf(kind)];
    if (by_shape.empty()) by_shape.resize(model_.shapes.size());
    if (by_shape[event.shape] == nullptr) by_shape[event.shape] = &sums_[key()];
    return *by_shape[event.shape];
  }

  // What the filter could not place since the last call may be missing from these.
  void DoubtIfUndecided(std::initializer_list<AmountKind> kinds) {
    if (selection_.TakeUndecided() == 0) return;
    for (const AmountKind kind : kinds) {
      Assessment& coverage = amounts_.coverage.at(kind);
      if (!coverage.known()) continue;
      coverage.state = CoverageState::kPartial;
      coverage.notes.emplace_back(
          "The filter left out records that may belong, as when a thread with no range launched "
          "them meanwhile. --during takes every thread's.");
    }
  }

  void AddWork(const Process& process, Kind kind, SelectedSpans& spans) {
    const AmountKind own = kind == Kind::kKernel ? AmountKind::kKernel : AmountKind::kMemory;
    Sum& total = sums_[Amounts::TotalKey()];
    selection_.ForEach(process, kind, [&](const Event& event) {
      const Shape& shape = model_.ShapeOf(event);
      Sum& sum = SumOf(kind, event, [&] {
        return AmountKey{
            own, kind == Kind::kKernel ? model_.KernelOf(event).full : OperationName(kind, shape)};
      });
      const WorkTotals work = WorkTotals::Of(model_, kind, event);
      const std::uint32_t instance = InstanceOf(spans, kind, event);
      sum.Add(work.operations(), work.ns, instance);
      total.Add(work.operations(), work.ns, instance);
      AddTo(amounts_.gpu_ns, work.ns);
      if (kind != Kind::kKernel && shape.size()) sum.AddBytes(work.bytes);
    });
    DoubtIfUndecided({own, AmountKind::kTotal, AmountKind::kRangeWork});
  }

  void AddMigrations(const Process& process, SelectedSpans& spans) {
    Selection::Tester tester(selection_, process);
    for (const MemoryEvent& event : process.um) {
      const Shape& shape = model_.ShapeOf(event);
      if (!IsMigration(shape.type) || !tester.Keeps(Kind::kUm, event)) continue;
      Sum& sum = SumOf(Kind::kUm, event, [&] {
        return AmountKey{AmountKind::kMigration, OperationName(Kind::kUm, shape)};
      });
      sum.Add(1, event.duration(), InstanceOf(spans, Kind::kUm, event));
      sum.AddBytes(BytesTaken(process, event, tester));
      AddTo(amounts_.gpu_ns, event.duration());
    }
    DoubtIfUndecided({AmountKind::kMigration});
  }

  // A filter by label takes only that memory's share of a migration.
  [[nodiscard]] std::int64_t BytesTaken(const Process& process, const MemoryEvent& migration,
                                        const Selection::Tester& tester) const {
    if (!selection_.criteria().memory) return migration.amount();
    std::int64_t bytes = 0;
    for (const MemoryMap::Share& share : process.memory.SharesOf(process.um.IndexOf(migration)))
      bytes += tester.Takes(share.region) ? share.bytes : 0;
    return bytes;
  }

  void AddCalls(const Process& process, SelectedSpans& spans) {
    selection_.ForEach(process, Kind::kCall, [&](const Event& call) {
      Sum& sum = SumOf(Kind::kCall, call, [&] {
        return AmountKey{AmountKind::kCall, std::string(PlainCallName(model_.NameOf(call)))};
      });
      ++amounts_.calls;
      sum.Add(1, call.duration(), InstanceOf(spans, Kind::kCall, call));
    });
    // A call that is in doubt is another thread's, made meanwhile, and that is no loss.
    selection_.TakeUndecided();
  }

  // By the range's own name, whatever lies around it. A name that occurs once has none.
  [[nodiscard]] std::map<std::string, InstanceSpread> SpreadsOfRanges() const {
    std::map<std::string, std::pair<std::uint32_t, InstanceTimes>> by_name;
    selection_.ForEach<RangeEvent>(Kind::kRange, [&](const Process&, const RangeEvent& range) {
      auto& [count, times] = by_name[model_.RangeName(range)];
      times.Add(count++, range.duration());
    });
    std::map<std::string, InstanceSpread> spreads;
    for (auto& [name, seen] : by_name) {
      if (seen.first > 1) spreads[name] = std::move(seen.second).SpreadOver(seen.first);
    }
    return spreads;
  }

  void AddRanges() {
    const std::map<std::string, InstanceSpread> spreads = SpreadsOfRanges();
    std::vector<std::string> paths;  // of the branch at hand and its ancestors, by level
    for (const RangeBranch& branch : RangeTotalsOf(selection_).branches) {
      paths.resize(static_cast<std::size_t>(branch.level));
      const std::string path =
          paths.empty() ? branch.name
                        : Shorten(paths.back(), kMaxAncestorsWidth) + " > " + branch.name;
      paths.push_back(path);
      if (branch.instances > 0) {
        Amount& range = AmountOf({AmountKind::kRange, path});
        AddTo(range.count, branch.instances);
        AddTo(range.ns, branch.total_ns);
        const auto spread = spreads.find(branch.name);
        range.spread = spread != spreads.end() ? spread->second : InstanceSpread();
      }
      if (branch.work.operations() > 0) {
        Amount& work = AmountOf({AmountKind::kRangeWork, path});
        AddTo(work.count, branch.work.operations());
        AddTo(work.ns, branch.work.ns);
      }
    }
  }

  const Selection& selection_;
  const Model& model_;
  const std::vector<bool> range_shapes_ = SelectedSpans::RangeShapesOf(selection_);
  Allowance allowance_{"This comparison", "Narrow it with a filter"};
  Amounts amounts_;
  std::map<AmountKey, Sum> sums_;
  std::array<std::vector<Sum*>, kKindCount> by_shape_;
};

}  // namespace

const char* NameOf(AmountKind kind) {
  constexpr std::array kNames = {"kernel", "memory", "migration", "range", "range GPU work",
                                 "total",  "call",   "idle",      "wall"};
  return kNames[static_cast<std::size_t>(kind)];
}

Amount Amounts::Of(const AmountKey& key) const {
  const auto found = by_key.find(key);
  return found == by_key.end() ? Amount{} : found->second;
}

bool Amounts::Has(AmountKind kind) const {
  return std::any_of(by_key.begin(), by_key.end(), [&](const auto& entry) {
    return entry.first.first == kind && entry.second.count > 0;
  });
}

std::int64_t Amounts::MemoryBytes() const {
  std::int64_t total = 0;
  for (const auto& [key, amount] : by_key) {
    if (key.first == AmountKind::kMemory) AddTo(total, amount.bytes.value_or(0));
  }
  return total;
}

Amounts Amounts::CutTo(std::size_t fewer) const {
  const auto part_of = [&](double whole) {
    return whole * static_cast<double>(fewer) / static_cast<double>(instances);
  };
  const auto cut = [&](std::int64_t& amount) {
    amount = static_cast<std::int64_t>(std::ceil(part_of(static_cast<double>(amount))));
  };
  Amounts part = *this;
  part.instances = fewer;
  cut(part.gpu_ns);
  cut(part.calls);
  for (auto& [key, amount] : part.by_key) {
    cut(amount.count);
    cut(amount.ns);
    if (amount.bytes) cut(*amount.bytes);
    for (InstanceSpread::Estimate* estimate : {&amount.spread.by_sum, &amount.spread.by_median})
      *estimate = {part_of(estimate->total), part_of(part_of(estimate->variance))};
  }
  return part;
}

Amounts AmountsOf(const Selection& selection) { return AmountCounter(selection).Count(); }

}  // namespace gpuprof::impl
