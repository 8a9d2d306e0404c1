#include "lib/report/diff_amounts.h"

#include <array>
#include <vector>

#include "lib/analyze/shape_names.h"
#include "lib/base/text.h"
#include "lib/report/range_totals.h"

namespace gpuprof::impl {
namespace {

// Of a range's ancestors in its name. Deep nesting would otherwise take quadratic memory.
constexpr std::size_t kMaxAncestorsWidth = 400;

void Add(Amount& amount, std::int64_t count, std::int64_t ns) {
  AddTo(amount.count, count);
  AddTo(amount.ns, ns);
}

void AddBytes(Amount& amount, std::int64_t bytes) {
  std::int64_t total = amount.bytes.value_or(0);
  AddTo(total, bytes);
  amount.bytes = total;
}

std::map<AmountKind, Assessment> CoverageByKind(const Model& model) {
  const Sources ranges = RangeSourcesOf(model);
  const Sources attribution = Bit(Source::kAttribution);
  // Without ranges or without attribution, nothing at all is known of a range's work.
  Assessment range_work = Assess(model, ranges | kGpuWork | attribution);
  for (const Sources needed : {ranges, attribution}) {
    Assessment part = Assess(model, needed);
    if (!part.known()) range_work = std::move(part);
  }
  return {{AmountKind::kKernel, Assess(model, Bit(Source::kKernels))},
          {AmountKind::kMemory, Assess(model, Bit(Source::kCopies) | Bit(Source::kMemsets))},
          {AmountKind::kMigration, Assess(model, kMigrations)},
          {AmountKind::kRange, Assess(model, ranges)},
          {AmountKind::kRangeWork, range_work},
          {AmountKind::kTotal, Assess(model, kGpuWork)}};
}

void AddWork(const Selection& selection, Kind kind, Amounts& amounts) {
  const Model& model = selection.model();
  Amount& total = amounts.by_key[Amounts::TotalKey()];
  std::vector<Amount*> by_shape(model.shapes.size());
  selection.ForEach(kind, [&](const Process&, const Event& event) {
    const Shape& shape = model.ShapeOf(event);
    Amount*& amount = by_shape[event.shape];
    if (amount == nullptr) {
      amount = kind == Kind::kKernel
                   ? &amounts.by_key[{AmountKind::kKernel, model.KernelOf(event).full}]
                   : &amounts.by_key[{AmountKind::kMemory, OperationName(kind, shape)}];
    }
    const WorkTotals work = WorkTotals::Of(model, kind, event);
    Add(*amount, work.operations(), work.ns);
    Add(total, work.operations(), work.ns);
    if (kind != Kind::kKernel && shape.size()) AddBytes(*amount, work.bytes);
  });
}

void AddMigrations(const Selection& selection, Amounts& amounts) {
  const Model& model = selection.model();
  std::vector<Amount*> by_shape(model.shapes.size());
  selection.ForEach<MemoryEvent>(Kind::kUm, [&](const Process&, const MemoryEvent& event) {
    const Shape& shape = model.ShapeOf(event);
    if (!IsMigration(shape.type)) return;
    Amount*& amount = by_shape[event.shape];
    if (amount == nullptr)
      amount = &amounts.by_key[{AmountKind::kMigration, OperationName(Kind::kUm, shape)}];
    Add(*amount, 1, event.duration());
    AddBytes(*amount, event.amount());
  });
}

void AddRanges(const Selection& selection, Amounts& amounts) {
  const RangeTotals totals = RangeTotalsOf(selection);
  std::vector<std::string> paths;  // of the branch at hand and its ancestors, by level
  for (const RangeBranch& branch : totals.branches) {
    paths.resize(static_cast<std::size_t>(branch.level));
    const std::string path = paths.empty()
                                 ? branch.name
                                 : Shorten(paths.back(), kMaxAncestorsWidth) + " > " + branch.name;
    paths.push_back(path);
    if (branch.instances > 0)
      Add(amounts.by_key[{AmountKind::kRange, path}], branch.instances, branch.total_ns);
    if (branch.work.operations() > 0)
      Add(amounts.by_key[{AmountKind::kRangeWork, path}], branch.work.operations(), branch.work.ns);
  }
}

}  // namespace

const char* NameOf(AmountKind kind) {
  constexpr std::array kNames = {"kernel", "memory",         "migration",
                                 "range",  "range GPU work", "total"};
  return kNames[static_cast<std::size_t>(kind)];
}

Amount Amounts::Of(const AmountKey& key) const {
  const auto found = by_key.find(key);
  return found == by_key.end() ? Amount{} : found->second;
}

Amounts AmountsOf(const Selection& selection) {
  Amounts amounts;
  amounts.coverage = CoverageByKind(selection.model());
  for (const Kind kind : kGpuKinds) AddWork(selection, kind, amounts);
  AddMigrations(selection, amounts);
  AddRanges(selection, amounts);
  return amounts;
}

}  // namespace gpuprof::impl
