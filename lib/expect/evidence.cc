#include "lib/expect/evidence.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "lib/analyze/occupancy.h"
#include "lib/analyze/shape_names.h"
#include "lib/report/terminal.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kRowsShown = 8;

// What best helps to find it in the source: its call, its memory, its kernel or its launch shape.
std::string Detail(const Model& model, const Query& query, const Hit& hit, const Origin& origin) {
  const Process& process = *hit.process;
  const Shape& shape = model.ShapeOf(*hit.event);
  const Kind kind = SpecOf(query.subject).kind;
  if (kind == Kind::kAllocation) return RegionName(model, process, hit.region());
  if (kind == Kind::kUm) {
    const MemoryEvent& event = *hit.memory_event;
    const auto kernels = process.memory.KernelsOf(process.um.IndexOf(event));
    std::string text = absl::StrCat(
        RegionName(model, process, process.memory.SharesOf(process.um.IndexOf(event))[0].region),
        ", ", UmCauseKey(shape));
    if (!kernels.empty())
      absl::StrAppend(&text, ", in ", model.KernelOf(process.kernels[kernels[0]]).base);
    if (shape.type == kUmCpuFault)
      absl::StrAppend(&text, ", in ", model.Locate(process, event.value).ToString());
    return text;
  }
  if (query.quantity == Quantity::kRegisters) return absl::StrCat(shape.registers, " registers");
  if (query.quantity == Quantity::kOccupancy) {
    const std::optional<Occupancy> occupancy = OccupancyOf(shape, process);
    return occupancy
               ? absl::StrCat("occupancy ", occupancy->fraction, ", limit: ", occupancy->limit)
               : "";
  }
  if (kind == Kind::kCall || kind == Kind::kRange) return process.ThreadLabel(shape.thread);
  return origin.call != nullptr ? std::string(PlainCallName(model.NameOf(*origin.call)))
                                : "call unknown";
}

std::string RangeText(const Model& model, const Process& process, std::uint32_t node) {
  if (node == kNone) return "";
  return model.RangeName(process.ranges[process.range_index.nodes()[node].range]);
}

}  // namespace

std::string EvidenceTable(const Model& model, const Query& query, const HitSet& set) {
  const SubjectSpec& subject = SpecOf(query.subject);
  std::map<std::vector<Cell>, std::array<std::int64_t, 3>> groups;  // count, bytes and time
  std::optional<Attributor> attributor;
  const Process* process = nullptr;
  for (const Hit& hit : set.hits) {
    if (process != hit.process) attributor.emplace(model, *hit.process);
    process = hit.process;
    const std::uint32_t node = attributor->InnermostOf(subject.kind, *hit.event).node;
    const std::string range = hit.sure() ? RangeText(model, *process, node) : "(unsure)";
    auto& [count, bytes, ns] =
        groups[{EventName(model, subject.kind, *hit.event),
                Detail(model, query, hit, attributor->AllOf(subject.kind, *hit.event)[0]), range}];
    AddTo(count, hit.count);
    AddTo(bytes, hit.bytes);
    AddTo(ns, hit.event->duration());
  }
  if (groups.empty()) return "";

  const bool sized = (subject.properties & kHasBytes) != 0;
  Table table;
  table.columns = {{"Count", Unit::kCount},
                   sized ? Column{"Bytes", Unit::kBytes} : Column{"Time", Unit::kNanoseconds},
                   {"What", Unit::kText, false, true},
                   {"Where", Unit::kText},
                   {"Range", Unit::kText}};
  for (const auto& [key, totals] : groups) {
    const bool measured = sized || (subject.properties & kHasTime) != 0;
    std::vector<Cell>& row = table.rows.emplace_back(
        std::vector<Cell>{totals[0], measured ? Cell(totals[sized ? 1 : 2]) : Cell()});
    row.insert(row.end(), key.begin(), key.end());
  }
  const std::size_t by = query.quantity == Quantity::kCount ? 0 : 1;
  std::stable_sort(table.rows.begin(), table.rows.end(),
                   [&](const auto& a, const auto& b) { return a[by] > b[by]; });
  table.rows.resize(std::min(kRowsShown, groups.size()));
  const std::string rest = groups.size() > kRowsShown
                               ? absl::StrCat(" and ", groups.size() - kRowsShown, " more rows\n")
                               : "";
  return LayOut(table, {Format::kColumn, TimeUnit::kNanoseconds, 110}) + rest;
}

}  // namespace gpuprof::impl
