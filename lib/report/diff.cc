#include "lib/report/diff.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/read_limit.h"
#include "lib/base/guard.h"
#include "lib/base/short_names.h"
#include "lib/base/text.h"
#include "lib/report/diff_judge.h"
#include "lib/report/presentation.h"
#include "lib/report/report_builder.h"

namespace gpuprof {
namespace impl {
namespace {

constexpr std::size_t kCausesShown = 8;
constexpr std::size_t kRangesShown = 3;

// The parts of a short table, in their order. Ranges and totals only add up the causes.
enum class DiffPart { kCause, kRange, kTotal };

DiffPart PartOf(AmountKind kind) {
  if (kind == AmountKind::kRange || kind == AmountKind::kRangeWork) return DiffPart::kRange;
  return kind == AmountKind::kTotal || IsTimeAlone(kind) ? DiffPart::kTotal : DiffPart::kCause;
}

// Regressions, and then the rest. In each the causes, the costliest first, and then their sums.
void SortByImportance(std::vector<AmountChange>& changes) {
  const auto rank = [](const AmountChange& change) {
    return std::make_tuple(!change.regressed(), PartOf(change.kind()), -std::abs(change.cost_ns),
                           std::cref(*change.key));
  };
  std::sort(changes.begin(), changes.end(),
            [&](const AmountChange& a, const AmountChange& b) { return rank(a) < rank(b); });
}

// The largest change in time first, and what is only shown after what is judged.
void SortByTime(std::vector<AmountChange>& changes) {
  const auto rank = [](const AmountChange& change) {
    return std::make_tuple(NeedsFloor(change.kind()), -std::abs(change.cost_ns),
                           std::cref(*change.key));
  };
  std::sort(changes.begin(), changes.end(),
            [&](const AmountChange& a, const AmountChange& b) { return rank(a) < rank(b); });
}

std::vector<AmountChange> FewThatMatter(const std::vector<AmountChange>& sorted,
                                        const DiffJudge& judge) {
  std::map<DiffPart, std::size_t> room = {{DiffPart::kCause, kCausesShown},
                                          {DiffPart::kRange, kRangesShown},
                                          {DiffPart::kTotal, sorted.size()}};
  std::vector<AmountChange> few;
  for (const AmountChange& change : sorted) {
    std::size_t& left = room[PartOf(change.kind())];
    if (left == 0 || !judge.Matters(change)) continue;
    --left;
    few.push_back(change);
  }
  return few;
}

std::uint64_t RegressionsAmong(const std::vector<AmountChange>& changes) {
  return static_cast<std::uint64_t>(std::count_if(
      changes.begin(), changes.end(), [](const AmountChange& one) { return one.regressed(); }));
}

const char* VerbOf(const AmountChange& change, bool counts_only) {
  const Amount& from = change.from;
  const Amount& to = change.to;
  if (from.count == 0) return "appeared";
  if (to.count == 0) return "vanished";
  if (change.judgement != AmountChange::Judgement::kAccepted) return "grew";
  if (!counts_only && from.ns != to.ns) return to.ns > from.ns ? "grew" : "shrank";
  if (counts_only && from.bytes != to.bytes) return to.bytes > from.bytes ? "grew" : "shrank";
  return std::tie(to.count, to.bytes) > std::tie(from.count, from.bytes) ? "grew" : "shrank";
}

const char* RemarkOn(AmountChange::Judgement judgement) {
  using Judgement = AmountChange::Judgement;
  if (judgement == Judgement::kRegression) return " (regression)";
  if (judgement == Judgement::kWithinSpread) return " (within spread)";
  return judgement == Judgement::kOutweighed ? " (outweighed)" : "";
}

Cell CellOf(const std::optional<std::int64_t>& number) { return number ? Cell(*number) : Cell(); }

Table EmptyDiffTable() {
  Table table;
  table.name = "diff";
  table.title = "Changes";
  table.columns = {{"Change", Unit::kText},          {"Kind", Unit::kText},
                   {"Old Count", Unit::kCount},      {"New Count", Unit::kCount},
                   {"Old Time", Unit::kNanoseconds}, {"New Time", Unit::kNanoseconds},
                   {"Time Change", Unit::kPercent},  {"Old Size", Unit::kBytes},
                   {"New Size", Unit::kBytes},       {"Name", Unit::kText, false, true}};
  return table;
}

Cells RowOfChange(const AmountChange& change, bool counts_only) {
  const Amount& from = change.from;
  const Amount& to = change.to;
  const bool counted = !IsTimeAlone(change.kind());
  return {absl::StrCat(VerbOf(change, counts_only), RemarkOn(change.judgement)),
          NameOf(change.kind()),
          If(counted, from.count),
          If(counted, to.count),
          If(!counts_only, from.ns),
          If(!counts_only, to.ns),
          If(!counts_only, Percent(to.ns - from.ns, from.ns)),
          CellOf(from.bytes),
          CellOf(to.bytes),
          change.key->second};
}

Status ValidateOptions(const DiffOptions& options) {
  for (const auto& [name, percent] : {std::pair("threshold", options.threshold_percent),
                                      std::pair("floor", options.floor_percent)}) {
    if (!percent || (std::isfinite(*percent) && *percent >= 0)) continue;
    return {StatusCode::kInvalidArgument, absl::StrCat("The ", name, " cannot be ", *percent, "."),
            "Give a percentage, such as 10."};
  }
  if (options.floor_percent.value_or(0) < 100) return {};
  return {StatusCode::kInvalidArgument,
          "A floor of 100% or more would hide a doubling of the time.",
          "Give a small percentage, such as 1."};
}

// One trace, as the filter sees it.
struct DiffSide {
  const char* label;
  Result<Selection> selection;
  Amounts amounts{};

  [[nodiscard]] bool SelectsNothing() const {
    const auto occurred = [](const auto& entry) { return entry.second.count > 0; };
    return std::none_of(amounts.by_key.begin(), amounts.by_key.end(), occurred);
  }
};

// What the table's rows are made from. The changes refer to the sides.
struct DiffRows {
  DiffSide before, after;
  std::vector<AmountChange> shown{};
};

RowStream StreamOfChanges(std::shared_ptr<const DiffRows> rows, bool counts_only) {
  return [rows = std::move(rows), counts_only](RowVisitor visit) {
    for (const AmountChange& change : rows->shown) {
      if (!visit(RowOfChange(change, counts_only))) return;
    }
  };
}

void NoteNarrowing(const DiffSide& side, std::vector<std::string>& notes) {
  for (const std::string& note : side.selection->NarrowingNotes())
    notes.push_back(side.label + note);
  if (const std::string note = side.selection->UnmatchedKernelNote(); !note.empty())
    notes.push_back(side.label + note);
}

// A short name must tell a kernel from those of both traces.
Presentation PresentationOfChanges(const std::vector<AmountChange>& shown, const DiffSide& before,
                                   const DiffSide& after) {
  std::vector<KernelName> names = before.selection->model().kernel_names;
  const std::vector<KernelName>& later = after.selection->model().kernel_names;
  names.insert(names.end(), later.begin(), later.end());
  GiveShortNames(names);
  std::set<std::string> listed;
  for (const AmountChange& change : shown) {
    if (change.kind() == AmountKind::kKernel) listed.insert(change.key->second);
  }
  Presentation presentation;
  for (const KernelName& name : names) {
    if (listed.count(name.full) != 0) presentation.short_names[name.full] = name.brief;
  }
  return presentation;
}

// Why a pass would mean nothing; empty if it would mean something.
std::string VacuousFilter(const DiffSide& before, const DiffSide& after) {
  if (!before.selection->filtered()) return "";
  if (before.SelectsNothing() && after.SelectsNothing()) return "the filter selects nothing";
  const auto lacks_kernel = [](const DiffSide& side) {
    return !side.selection->UnmatchedKernelNote().empty();
  };
  if (lacks_kernel(before) && lacks_kernel(after)) return "the filter matches no kernel";
  if (after.SelectsNothing()) return "the filter selects nothing in the new trace";

  // The work may have another name, device or stream now. Ranges and calls are selected regardless.
  const internal::Criteria& criteria = after.selection->criteria();
  const Amounts& now = after.amounts;
  if (criteria.kernel && !now.Has(AmountKind::kKernel))
    return "the filter selects no kernel in the new trace";
  const bool has_work = now.Has(AmountKind::kTotal) || now.Has(AmountKind::kMigration);
  if ((criteria.device || criteria.stream) && !has_work)
    return "the filter selects no GPU work in the new trace";
  return "";
}

// Fewer instances have smaller totals, even if each of them regressed.
bool RegressedPerInstance(const Amounts& before, const Amounts& after, const DiffOptions& options) {
  if (after.instances >= before.instances) return false;
  const Amounts as_many = before.CutTo(after.instances);
  return RegressionsAmong(DiffJudge(as_many, after, options).Changes()) > 0;
}

std::string DoubtOfPass(const DiffSide& before, const DiffSide& after, const DiffOptions& options) {
  if (std::string vacuous = VacuousFilter(before, after); !vacuous.empty()) return vacuous;
  return RegressedPerInstance(before.amounts, after.amounts, options)
             ? "the new trace has fewer instances, and on average they regressed"
             : "";
}

std::string NoteOnHidden(std::size_t changes, std::uint64_t regressions) {
  return absl::StrCat("Not shown: ", Counted(changes, "lesser change"),
                      regressions > 0 ? ", with " + Counted(regressions, "regression") : "",
                      ". --all lists them.");
}

std::string VerdictOn(std::uint64_t regressions, const DiffOptions& options) {
  return absl::StrCat(
      Counted(regressions, "regression"), " beyond ", options.threshold_percent.value_or(0), "%",
      options.counts_only ? " in counts and sizes" : "",
      options.floor_percent ? absl::StrCat(", with a floor of ", *options.floor_percent, "%") : "",
      ".");
}

Comparison CompareSides(const std::shared_ptr<DiffRows>& rows, const DiffOptions& options) {
  const DiffSide& before = rows->before;
  const DiffSide& after = rows->after;
  const DiffJudge judge(before.amounts, after.amounts, options);
  std::vector<AmountChange> changes = judge.Changes();
  if (options.all && !options.floor_percent) {
    SortByTime(changes);
  } else {
    SortByImportance(changes);
  }
  const std::uint64_t regressions = RegressionsAmong(changes);
  const std::size_t changed = changes.size();
  rows->shown = options.all ? std::move(changes) : FewThatMatter(changes, judge);
  const std::vector<AmountChange>& shown = rows->shown;
  const bool complete = judge.Complete();
  Comparison result{EmptyDiffTable(), Comparison::Outcome::kNoRegression};
  result.table.state = complete ? CoverageState::kComplete : CoverageState::kPartial;
  Presentation presentation = PresentationOfChanges(shown, before, after);
  presentation.readable_times = presentation.readable_sizes = !options.all;
  presentation.stream = StreamOfChanges(rows, options.counts_only);
  result.table.presentation = std::make_shared<const Presentation>(std::move(presentation));

  std::vector<std::string>& notes = result.table.notes;
  if (changed == 0)
    notes.emplace_back(complete ? "Nothing changed." : "Nothing changed in what both traces hold.");
  if (shown.size() < changed)
    notes.push_back(NoteOnHidden(changed - shown.size(), regressions - RegressionsAmong(shown)));
  for (std::string& note : judge.CoverageNotes()) notes.push_back(std::move(note));
  NoteNarrowing(before, notes);
  NoteNarrowing(after, notes);
  if (before.amounts.instances != after.amounts.instances) {
    notes.push_back(absl::StrCat("These are totals of ",
                                 Counted(before.amounts.instances, "instance"), " and of ",
                                 after.amounts.instances, ". --count takes as many of each."));
  }
  if (!options.threshold_percent) return result;

  const std::string doubt =
      complete ? DoubtOfPass(before, after, options) : "missing data could hide a regression";
  if (regressions == 0 && !doubt.empty()) {
    result.outcome = Comparison::Outcome::kInconclusive;
    notes.push_back("Inconclusive: " + doubt + ".");
    return result;
  }
  if (regressions > 0) result.outcome = Comparison::Outcome::kRegression;
  notes.push_back(VerdictOn(regressions, options));
  return result;
}

// Puts a streamed table's rows into it.
void KeepRows(Table& table) {
  Presentation presentation = PresentationOf(table);
  Allowance allowance("This comparison", "Narrow it with a filter");
  std::exchange(presentation.stream, nullptr)([&](const Cells& row) {
    allowance.Charge(BytesOfRow(table.rows.emplace_back(row)));
    return true;
  });
  table.presentation = std::make_shared<const Presentation>(std::move(presentation));
}

}  // namespace

Result<Comparison> StreamedDiff(const Trace& before, const Trace& after,
                                const DiffOptions& options) {
  if (Status valid = ValidateOptions(options); !valid.ok()) return valid;
  const auto rows =
      std::make_shared<DiffRows>(DiffRows{{"Old: ", Selection::Make(before, options.filter)},
                                          {"New: ", Selection::Make(after, options.filter)}});
  for (DiffSide* side : {&rows->before, &rows->after}) {
    const Status& status = side->selection.status();
    if (!status.ok()) return Status(status.code(), side->label + status.cause(), status.remedy());
    side->amounts = AmountsOf(*side->selection);
  }
  return CompareSides(rows, options);
}

}  // namespace impl

Result<Comparison> Diff(const Trace& before, const Trace& after, const DiffOptions& options) {
  return impl::Guarded([&] {
    Result<Comparison> comparison = impl::StreamedDiff(before, after, options);
    if (comparison.ok()) impl::KeepRows(comparison->table);
    return comparison;
  });
}

}  // namespace gpuprof
