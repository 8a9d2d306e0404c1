#include "lib/expect/work_tally.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/batches.h"
#include "lib/analyze/shape_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMaxTallyKernelName = 80;

// FNV-1a, which unlike a library's hash is the same in every release.
std::uint32_t StableDigest(std::string_view text) {
  std::uint32_t digest = 2166136261;
  for (const char c : text) digest = (digest ^ static_cast<unsigned char>(c)) * 16777619;
  return digest;
}

// Not the brief name, which depends on the trace's other kernels. Template arguments that nobody
// could review are there as a digest, so that a change in them still shows.
std::string TallyKernelName(const KernelName& name) {
  if (name.templated.size() <= kMaxTallyKernelName || name.templated == name.qualified)
    return Printable(name.templated);
  return absl::StrFormat("%s<#%08x>", Printable(name.base), StableDigest(name.templated));
}

std::string TallyWorkName(const Model& model, Kind kind, const Event& work) {
  if (kind == Kind::kKernel) return "kernel " + TallyKernelName(model.KernelOf(work));
  if (kind == Kind::kMemset) return "memset";
  return absl::StrCat("copy ", KeyOf(DirectionOf(kind, model.ShapeOf(work))));
}

Status Inexact(const std::string& cause, const std::string& remedy = {}) {
  return {StatusCode::kFailedPrecondition, cause, remedy};
}

Status CheckTallyCoverage(const Selection& selection) {
  const Model& model = selection.model();
  if (!model.status.ok()) return Inexact(model.status.cause(), model.status.remedy());
  Sources needs = kGpuWork | RangeSourcesOf(model) | selection.needs();
  const bool has_ranges =
      std::any_of(model.processes.begin(), model.processes.end(),
                  [](const Process& process) { return !process.ranges.empty(); });
  if (has_ranges) needs |= Bit(Source::kAttribution);
  const Assessment coverage = selection.Coverage(needs);
  if (coverage.state == CoverageState::kComplete) return {};
  return Inexact("The trace is not complete.", absl::StrJoin(coverage.notes, " "));
}

class WorkTallier {
 public:
  explicit WorkTallier(const Selection& selection)
      : selection_(selection), model_(selection.model()) {}

  void Add(const Process& process) {
    path_of_node_.clear();
    for (const RangeIndex::Node& node : process.range_index.nodes())
      path_of_node_.push_back(PathWithin(PathOf(node.parent), process.ranges[node.range]));
    AddRanges(process);
    AddWork(process);
  }

  Result<WorkTally> Finish() {
    if (selection_.TakeUndecided() > 0)
      NoteDoubt("The filter may or may not keep some of the work.", "Leave the filter out.");
    if (!doubt_.ok()) return doubt_;
    WorkTally tally;
    std::size_t bytes = 0;
    for (const auto& [where, amount] : amounts_) {
      const TallyKey key = {PathText(where.first), work_names_[where.second]};
      // Checked as it grows, since the paths of deeply nested ranges take quadratic memory.
      bytes += key.range.size() + key.work.size();
      if (bytes > kMaxBaselineBytes) {
        return Status(StatusCode::kInvalidArgument,
                      "The trace has too many different ranges and kernels for a baseline.",
                      "Narrow it with a filter, or give ranges a number in place of a new name.");
      }
      TallyAmount& total = tally[key];
      AddTo(total.count, amount.count);
      if (amount.bytes) AddBytes(total, *amount.bytes);
    }
    return tally;
  }

 private:
  struct Path {
    std::uint32_t parent;
    const RangeEvent* innermost;
  };
  static constexpr std::uint32_t kInstances = 0;  // in work_names_

  static void AddBytes(TallyAmount& amount, std::int64_t bytes) {
    std::int64_t total = amount.bytes.value_or(0);
    AddTo(total, bytes);
    amount.bytes = total;
  }

  void NoteDoubt(const char* cause, const char* remedy = "") {
    if (doubt_.ok()) doubt_ = Inexact(cause, remedy);
  }

  [[nodiscard]] std::uint32_t PathOf(std::uint32_t node) const {
    return node == kNone ? kNone : path_of_node_[node];
  }

  std::uint32_t PathWithin(std::uint32_t parent, const RangeEvent& range) {
    const Shape& shape = model_.ShapeOf(range);
    const auto [entry, added] = path_index_.try_emplace({parent, shape.domain, shape.name},
                                                        static_cast<std::uint32_t>(paths_.size()));
    if (added) paths_.push_back({parent, &range});
    return entry->second;
  }

  [[nodiscard]] std::string PathText(std::uint32_t path) const {
    std::vector<std::string> names;
    for (; path != kNone; path = paths_[path].parent)
      names.push_back(JsonString(Printable(model_.RangeName(*paths_[path].innermost))));
    return absl::StrJoin(names.rbegin(), names.rend(), " > ");
  }

  void CheckOrigin(const Process& process, const Origin& origin) {
    if (process.ranges.empty()) return;
    const bool lacks_parent =
        origin.node != kNone && process.range_index.nodes()[origin.node].lacks_parent;
    if (origin.basis == Origin::Basis::kUnknown || origin.waiter_unsure || lacks_parent) {
      NoteDoubt(
          "The ranges of some work are in doubt: its launch, its token's range or the thread that "
          "waited for it is not known.");
    }
  }

  void AddRanges(const Process& process) {
    Attributor attributor(model_, process);
    selection_.ForEach<RangeEvent>(process, Kind::kRange, [&](const RangeEvent& range) {
      const Origin origin = attributor.Of(Kind::kRange, range);
      CheckOrigin(process, origin);
      if (range.end_unknown) {
        NoteDoubt("The end of a range is missing, so its work is in doubt.",
                  "Take only a range of your own, with --range or Filter::In.");
      }
      ++amounts_[{PathOf(origin.node), kInstances}].count;
    });
  }

  void AddWork(const Process& process) {
    Attributor attributor(model_, process);
    UncountedBatches batches(model_, process);
    selection_.ForEachWork(process, [&](Kind kind, const Event& work) {
      const Origin origin = attributor.Of(kind, work);
      CheckOrigin(process, origin);
      const Shape& shape = model_.ShapeOf(work);
      TallyAmount& amount = amounts_[{PathOf(origin.node), NameIndexOf(kind, work)}];
      AddTo(amount.count, kind == Kind::kCopy ? CopiesIn(shape) : 1);
      if (kind == Kind::kKernel) return;
      AddBytes(amount, model_.BytesOf(work));
      if (kind == Kind::kCopy && batches.Has(work)) NoteDoubt(kUncountedBatchNote);
      if (!shape.size()) {
        NoteDoubt("The size of a copy or memset in a CUDA graph is not known.",
                  "Instantiate the graph while gpuprof records, and do not update it.");
      }
    });
  }

  std::uint32_t NameIndexOf(Kind kind, const Event& work) {
    const auto [known, new_shape] = name_of_shape_.try_emplace({kind, work.shape});
    if (!new_shape) return known->second;
    const auto [named, new_name] = name_index_.try_emplace(
        TallyWorkName(model_, kind, work), static_cast<std::uint32_t>(work_names_.size()));
    if (new_name) work_names_.push_back(named->first);
    return known->second = named->second;
  }

  const Selection& selection_;
  const Model& model_;
  std::vector<Path> paths_;
  // By parent, domain and name.
  absl::flat_hash_map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, std::uint32_t>
      path_index_;
  std::vector<std::uint32_t> path_of_node_;  // in the process at hand
  std::vector<std::string> work_names_ = {""};
  absl::flat_hash_map<std::string, std::uint32_t> name_index_;
  absl::flat_hash_map<std::pair<Kind, std::uint32_t>, std::uint32_t> name_of_shape_;
  // By path and name.
  absl::flat_hash_map<std::pair<std::uint32_t, std::uint32_t>, TallyAmount> amounts_;
  Status doubt_;  // the first
};

}  // namespace

Result<WorkTally> TallyWork(const Selection& selection) {
  if (Status covered = CheckTallyCoverage(selection); !covered.ok()) return covered;
  WorkTallier tallier(selection);
  for (const Process& process : selection.model().processes) tallier.Add(process);
  return tallier.Finish();
}

}  // namespace gpuprof::impl
