#include "lib/expect/evidence.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/analyze/call_sites.h"
#include "lib/analyze/cuda_errors.h"
#include "lib/analyze/shape_names.h"
#include "lib/base/text.h"
#include "lib/report/terminal.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kRowsShown = 8;
constexpr std::size_t kPausesShown = 3;
// Of each row, so many are asked for their line of code.
constexpr std::size_t kHitsLocated = 1000;

std::string BriefName(const Model& model, Kind kind, const Event& event) {
  return kind == Kind::kKernel ? model.KernelOf(event).brief : EventName(model, kind, event);
}

// What best helps to find it in the source: its call, its memory, its kernel or its error.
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
      absl::StrAppend(&text, ", in ", model.KernelOf(process.kernels[kernels[0]]).brief);
    if (shape.type == kUmCpuFault)
      absl::StrAppend(&text, ", in ", model.Locate(process, event.value).ToString());
    return text;
  }
  if (query.failed) return CudaErrorName(shape.result, !Contains(model.NameOf(*hit.event), "cuda"));
  if (kind == Kind::kCall || kind == Kind::kRange) return process.ThreadLabel(shape.thread);
  return origin.call != nullptr ? std::string(PlainCallName(model.NameOf(*origin.call)))
                                : "call unknown";
}

std::string RangeText(const Model& model, const Process& process, std::uint32_t node) {
  if (node == kNone) return "";
  return model.RangeName(process.ranges[process.range_index.nodes()[node].range]);
}

// The user's lines of code, in any process.
class SourceLines {
 public:
  explicit SourceLines(const Model& model) : model_(model) {}

  // Empty if there is none.
  std::string Of(const Process& process, Kind kind, const Event& record) {
    if (kind != Kind::kCall && RowOf(kind).join != Join::kByCall) return "";
    const auto entry = sites_.try_emplace(&process, model_, process);
    const std::optional<CodeLocation> site = entry.first->second.Of(record);
    return site ? Printable(site->ToString()) : "";
  }

 private:
  const Model& model_;
  std::map<const Process*, CallSites> sites_;
};

struct EvidenceRow {
  std::array<std::int64_t, 3> totals{};  // count, bytes and time
  bool unsized = false;
  std::vector<const Hit*> examples;
};
using EvidenceRows = std::vector<std::pair<std::vector<Cell>, EvidenceRow>>;

EvidenceRows GroupHits(const Model& model, const Query& query, const HitSet& set,
                       const std::function<std::string(const Hit&)>& describe) {
  const Kind kind = SpecOf(query.subject).kind;
  std::map<std::vector<Cell>, EvidenceRow> groups;
  std::optional<Attributor> attributor;
  const Process* process = nullptr;
  for (const Hit& hit : set.hits) {
    if (process != hit.process) attributor.emplace(model, *hit.process);
    process = hit.process;
    const std::uint32_t node = attributor->InnermostOf(kind, *hit.event).node;
    const std::string range = hit.sure() ? RangeText(model, *process, node) : "(unsure)";
    const std::string where =
        describe ? describe(hit)
                 : Detail(model, query, hit, attributor->AllOf(kind, *hit.event)[0]);
    EvidenceRow& row = groups[{BriefName(model, kind, *hit.event), where, range}];
    auto& [count, bytes, ns] = row.totals;
    AddTo(count, hit.count);
    AddTo(bytes, hit.bytes);
    AddTo(ns, hit.event->duration());
    if (IsGpuWork(kind) && !model.ShapeOf(*hit.event).size()) row.unsized = true;
    if (row.examples.size() < kHitsLocated) row.examples.push_back(&hit);
  }
  return {groups.begin(), groups.end()};
}

// Below the table, which would cut them short.
std::string LinesOfCode(const Model& model, Kind kind, const EvidenceRows& rows) {
  SourceLines sources(model);
  std::set<std::string> seen;
  std::string text;
  for (const auto& [key, row] : rows) {
    for (const Hit* hit : row.examples) {
      const std::string site = sources.Of(*hit->process, kind, *hit->event);
      if (site.empty()) continue;
      const std::string line = absl::StrCat(
          "  at ", site, ": ", Shorten(Printable(std::get<std::string>(key[0])), 60), "\n");
      if (!seen.insert(line).second) continue;
      if (seen.size() > kRowsShown) return text + "  and at further lines\n";
      text += line;
    }
  }
  return text;
}

// The first work, of the device if one is given, that begins as the pause ends or later.
void FindWorkAfter(const Model& model, std::optional<std::int64_t> device, Pause& pause) {
  for (const Kind kind : kGpuKinds) {
    const Array<Event>& all = pause.process->Of(kind);
    const Event* work = std::partition_point(
        all.begin(), all.end(), [&](const Event& event) { return event.start < pause.span.end; });
    while (device && work != all.end() && *device != model.ShapeOf(*work).device) ++work;
    if (work == all.end() || (pause.next != nullptr && pause.next->start <= work->start)) continue;
    pause.next = work;
    pause.next_kind = kind;
  }
}

}  // namespace

std::string EvidenceTable(const Model& model, const Query& query, const HitSet& set,
                          const std::function<std::string(const Hit&)>& describe) {
  const SubjectSpec& subject = SpecOf(query.subject);
  EvidenceRows rows = GroupHits(model, query, set, describe);
  if (rows.empty()) return "";
  const bool sized = (subject.properties & kHasBytes) != 0;
  const bool measured = sized || (subject.properties & kHasTime) != 0;
  const std::size_t amount = sized ? 1 : 2;
  const std::size_t by = query.quantity == Quantity::kCount ? 0 : amount;
  std::stable_sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) {
    return a.second.totals[by] > b.second.totals[by];
  });
  const std::string rest = rows.size() > kRowsShown
                               ? absl::StrCat(" and ", rows.size() - kRowsShown, " more rows\n")
                               : "";
  rows.resize(std::min(kRowsShown, rows.size()));

  Table table;
  table.columns = {{"Count", Unit::kCount},
                   sized ? Column{"Bytes", Unit::kBytes} : Column{"Time", Unit::kNanoseconds},
                   {"What", Unit::kText, false, true},
                   {"Where", Unit::kText},
                   {"Range", Unit::kText}};
  for (const auto& [key, row] : rows) {
    const bool known = measured && !(sized && row.unsized);
    std::vector<Cell>& cells = table.rows.emplace_back(
        std::vector<Cell>{row.totals[0], known ? Cell(row.totals[amount]) : Cell()});
    cells.insert(cells.end(), key.begin(), key.end());
  }
  return LayOut(table, {Format::kColumn, TimeUnit::kNanoseconds, 110}) + rest +
         LinesOfCode(model, subject.kind, rows);
}

std::string PauseLines(const Model& model, const char* opening, std::vector<Pause> pauses,
                       std::optional<std::int64_t> device) {
  std::stable_sort(pauses.begin(), pauses.end(), [](const Pause& a, const Pause& b) {
    return a.span.length() > b.span.length();
  });
  std::set<std::pair<const Process*, std::int64_t>> shown;  // by their ends
  SourceLines sources(model);
  std::string text;
  for (Pause& pause : pauses) {
    if (pause.span.length() == 0 || shown.size() == kPausesShown) break;
    // Ranges that last until their queued work ends may share a pause.
    if (!shown.emplace(pause.process, pause.span.end).second) continue;
    std::string line =
        absl::StrCat(opening, " for ", HumanTime(static_cast<double>(pause.span.length())),
                     " from ", HumanTime(static_cast<double>(pause.span.start - model.origin_ns)));
    if (model.processes.size() > 1) absl::StrAppend(&line, " in ", pause.process->Label());
    if (pause.range != nullptr) {
      absl::StrAppend(&line, " in ",
                      InstanceName(model, static_cast<const RangeEvent&>(*pause.range->event)));
    }
    if (pause.next == nullptr) FindWorkAfter(model, device, pause);
    if (pause.next != nullptr) {
      absl::StrAppend(&line, ", before ", Quoted(BriefName(model, pause.next_kind, *pause.next)));
      const std::string site = sources.Of(*pause.process, pause.next_kind, *pause.next);
      if (!site.empty()) absl::StrAppend(&line, " at ", site);
    }
    absl::StrAppend(&text, "  ", line, ".\n");
  }
  return text;
}

std::string InstanceName(const Model& model, const RangeEvent& range) {
  const bool numbered = (model.ShapeOf(range).flags & kRangeNumbered) != 0;
  return absl::StrCat(Quoted(model.RangeName(range)),
                      numbered ? absl::StrCat(" number ", range.number) : "");
}

}  // namespace gpuprof::impl
