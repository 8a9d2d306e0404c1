#include "lib/report/diff.h"

#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

struct Amount {
  std::int64_t count = 0;
  std::int64_t ns = 0;
  std::optional<std::int64_t> bytes{};  // of memory operations whose size is known
};

struct Side {
  std::map<std::pair<std::string, std::string>, Amount> amounts;  // by kind and name
  std::map<std::string, Assessment> coverage;                     // by kind
};

std::int64_t Whole(const Table& table, const Cells& row, const char* column) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    const auto* number = std::get_if<std::int64_t>(&row[i]);
    if (number != nullptr && table.columns[i].name == column &&
        table.columns[i].unit != Unit::kPercent)
      return *number;
  }
  return 0;
}

const char* KindOfOperation(const std::string& name) {
  return Contains(name, "Unified") ? "migration" : "memory";
}

// What did not occur moved no bytes.
void ZeroIfAbsent(Amount& amount, const Amount& other) {
  if (amount.count == 0 && other.bytes) amount.bytes = 0;
}

Cell CellOf(const std::optional<std::int64_t>& number) { return number ? Cell(*number) : Cell(); }

Side Read(const Trace& trace) {
  Side side;
  const Model& model = *ModelOf(trace);
  const Sources ranges = RangeSourcesOf(model);
  side.coverage = {
      {"total", Assess(model, kGpuWork)},
      {"kernel", Assess(model, Bit(Source::kKernels))},
      {"memory", Assess(model, Bit(Source::kCopies) | Bit(Source::kMemsets))},
      {"migration", Assess(model, kMigrations)},
      {"range", Assess(model, ranges)},
      {"range GPU work", Assess(model, ranges | kGpuWork | Bit(Source::kAttribution))}};
  for (const Sources needed : {ranges, Bit(Source::kAttribution)}) {
    if (!Assess(model, needed).known()) side.coverage["range GPU work"] = Assess(model, needed);
  }

  const Table work = *Tabulate(trace, "cuda_gpu_sum");
  Amount& total = side.amounts[{"total", "kernels, copies and memsets"}];
  for (const Cells& row : work.rows) {
    const auto& name = std::get<std::string>(row.back());
    const char* kind =
        row[row.size() - 2] == Cell("CUDA_KERNEL") ? "kernel" : KindOfOperation(name);
    const Amount amount = side.amounts[{kind, name}] = {Whole(work, row, "Instances"),
                                                        Whole(work, row, "Total Time")};
    if (std::string_view(kind) == "migration") continue;
    AddTo(total.count, amount.count);
    AddTo(total.ns, amount.ns);
  }

  const Table sizes = *Tabulate(trace, "cuda_gpu_mem_size_sum");
  for (const Cells& row : sizes.rows) {
    const auto& name = std::get<std::string>(row.back());
    if (const auto* bytes = std::get_if<std::int64_t>(&row.front()))
      side.amounts[{KindOfOperation(name), name}].bytes = *bytes;
  }

  const Table tree = *Tabulate(trace, "range_tree");
  std::vector<std::string> path;
  for (const Cells& row : tree.rows) {
    if (Whole(tree, row, "Instances") == 0) continue;
    const auto& name = std::get<std::string>(row[0]);
    path.resize(static_cast<std::size_t>(Whole(tree, row, "Level")));
    path.push_back((path.empty() ? "" : Shorten(path.back(), 400) + " > ") +
                   name.substr(std::min(name.size(), name.find_first_not_of(' '))));
    side.amounts[{"range", path.back()}] = {Whole(tree, row, "Instances"),
                                            Whole(tree, row, "Total Time")};
    const Amount launched{Whole(tree, row, "Kernels") + Whole(tree, row, "Memory Ops"),
                          Whole(tree, row, "Summed GPU Time")};
    if (launched.count > 0) side.amounts[{"range GPU work", path.back()}] = launched;
  }
  return side;
}

}  // namespace

Comparison CompareTraces(const Trace& before, const Trace& after,
                         std::optional<double> threshold_percent) {
  Side old_side = Read(before);
  Side new_side = Read(after);
  Comparison result;
  Table& table = result.table;
  table.name = "diff";
  table.title = "Changes";
  table.columns = {{"Change", Unit::kText},          {"Kind", Unit::kText},
                   {"Old Count", Unit::kCount},      {"New Count", Unit::kCount},
                   {"Old Time", Unit::kNanoseconds}, {"New Time", Unit::kNanoseconds},
                   {"Time Change", Unit::kPercent},  {"Old Size", Unit::kBytes},
                   {"New Size", Unit::kBytes},       {"Name", Unit::kText, false, true}};

  for (const auto& [kind, old_coverage] : old_side.coverage) {
    const Assessment& new_coverage = new_side.coverage[kind];
    // What neither run asked for is no obstacle to comparing the rest.
    const bool both_off =
        old_coverage.state == CoverageState::kOff && new_coverage.state == CoverageState::kOff;
    for (const auto& [label, coverage] :
         {std::pair("Old: ", &old_coverage), std::pair("New: ", &new_coverage)}) {
      result.complete =
          result.complete && (both_off || coverage->state == CoverageState::kComplete);
      for (const std::string& note : coverage->notes) {
        if (std::count(table.notes.begin(), table.notes.end(), label + note) == 0)
          table.notes.push_back(label + note);
      }
    }
  }
  table.state = result.complete ? CoverageState::kComplete : CoverageState::kPartial;

  const auto exceeds = [&](std::int64_t from, std::int64_t to) {
    return threshold_percent &&
           static_cast<double>(to - from) > static_cast<double>(from) * *threshold_percent / 100;
  };
  const auto heavier = [&](const Amount& from, const Amount& to) {
    return exceeds(from.ns, to.ns) || (from.bytes && to.bytes && exceeds(*from.bytes, *to.bytes));
  };
  const auto worse = [&](const Amount& from, const Amount& to) {
    return heavier(from, to) || exceeds(from.count, to.count);
  };
  const std::pair<std::string, std::string> total("total", "kernels, copies and memsets");
  const bool total_worse = worse(old_side.amounts[total], new_side.amounts[total]);
  for (const auto& [key, amount] : new_side.amounts) old_side.amounts[key];
  for (auto& [key, from] : old_side.amounts) {
    const auto& [kind, name] = key;
    Amount& to = new_side.amounts[key];
    ZeroIfAbsent(from, to);
    ZeroIfAbsent(to, from);
    const Assessment& old_coverage = old_side.coverage[kind];
    if (!old_coverage.known() || !new_side.coverage[kind].known() ||
        (from.count == to.count && from.ns == to.ns && from.bytes == to.bytes))
      continue;
    // A fused or renamed kernel appears too, so a new one is a regression only if the total is. How
    // many pieces a migration takes is up to the driver.
    const bool migration = kind == "migration";
    const bool regressed = old_coverage.state == CoverageState::kComplete &&
                           (migration         ? heavier(from, to)
                            : from.count == 0 ? total_worse && kind != "range"
                                              : worse(from, to));
    result.regressions += regressed ? 1 : 0;
    const bool grew = regressed || std::tie(to.ns, to.count, to.bytes) >
                                       std::tie(from.ns, from.count, from.bytes);
    const char* change = from.count == 0 ? "appeared"
                         : to.count == 0 ? "vanished"
                         : grew          ? "grew"
                                         : "shrank";
    table.rows.push_back({absl::StrCat(change, regressed ? " (regression)" : ""), kind, from.count,
                          to.count, from.ns, to.ns, Percent(to.ns - from.ns, from.ns),
                          CellOf(from.bytes), CellOf(to.bytes), name});
  }
  const auto size = [](const Cells& row) {
    return std::abs(std::get<std::int64_t>(row[5]) - std::get<std::int64_t>(row[4]));
  };
  std::stable_sort(table.rows.begin(), table.rows.end(),
                   [&](const Cells& a, const Cells& b) { return size(a) > size(b); });
  if (table.rows.empty())
    table.notes.insert(table.notes.begin(), result.complete
                                                ? "Nothing changed."
                                                : "Nothing changed in what both traces hold.");
  return result;
}

}  // namespace gpuprof::impl
