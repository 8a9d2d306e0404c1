#include "lib/report/range_totals.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "lib/base/range_names.h"
#include "lib/report/report_builder.h"

namespace gpuprof::impl {
namespace {

constexpr std::uint32_t kRoot = 0;

struct Branch {
  RangeBranch totals;
  std::uint32_t parent = kRoot;
  bool listed = false;
  std::vector<std::uint32_t> children{};
};

std::vector<Branch> MergeOperators(const std::vector<Branch>& branches) {
  std::vector<Branch> merged = {{{"", -1}}};
  std::vector<std::uint32_t> merged_as(branches.size(), kRoot);
  absl::flat_hash_map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> index;
  for (std::size_t i = kRoot + 1; i < branches.size(); ++i) {
    const RangeBranch& part = branches[i].totals;
    const std::uint32_t parent = merged_as[branches[i].parent];
    const std::string_view name = OperatorName(part.name);
    const auto [entry, added] =
        index.try_emplace({parent, name}, static_cast<std::uint32_t>(merged.size()));
    if (added) {
      merged[parent].children.push_back(entry->second);
      merged.push_back({{std::string(name), part.level}, parent});
    }
    merged_as[i] = entry->second;
    Branch& sum = merged[entry->second];
    sum.listed = sum.listed || branches[i].listed;
    sum.totals.instances += part.instances;
    AddTo(sum.totals.total_ns, part.total_ns);
    AddTo(sum.totals.self_ns, std::max<std::int64_t>(0, part.self_ns));
    sum.totals.work.Add(part.work);
  }
  return merged;
}

std::vector<RangeBranch> ListBranches(std::vector<Branch> branches, bool work_first) {
  // The last of the siblings is taken first.
  const auto listed_later = [&](std::uint32_t first, std::uint32_t second) {
    const RangeBranch& a = branches[first].totals;
    const RangeBranch& b = branches[second].totals;
    const bool a_works = work_first && a.work.operations() > 0;
    const bool b_works = work_first && b.work.operations() > 0;
    return std::tie(a_works, a.total_ns, b.name) < std::tie(b_works, b.total_ns, a.name);
  };
  std::vector<RangeBranch> list;
  std::vector<std::uint32_t> pending = {kRoot};
  while (!pending.empty()) {
    Branch& branch = branches[pending.back()];
    pending.pop_back();
    std::sort(branch.children.begin(), branch.children.end(), listed_later);
    pending.insert(pending.end(), branch.children.begin(), branch.children.end());
    branch.totals.self_ns = std::max<std::int64_t>(0, branch.totals.self_ns);
    if (branch.listed) list.push_back(std::move(branch.totals));
  }
  return list;
}

class Tree {
 public:
  void Add(const Selection& selection) {
    selection_ = &selection;
    model_ = &selection.model();
    name_of_shape_.assign(model_->shapes.size(), kNone);
    for (const Process& process : model_->processes) Add(process);
  }

  void Add(const Process& process) {
    const auto& nodes = process.range_index.nodes();
    std::vector<std::uint32_t> branch_of_node(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const std::uint32_t parent =
          nodes[i].parent == kNone ? kRoot : branch_of_node[nodes[i].parent];
      branch_of_node[i] = Child(parent, process.ranges[nodes[i].range]);
    }
    AddRanges(process, branch_of_node);
    AddWork(process, branch_of_node);
  }

  RangeTotals Finish(bool with_operators) {
    // Children are made after their parents, so one pass from the back carries everything up.
    for (std::size_t i = branches_.size() - 1; i > kRoot; --i) {
      Branch& parent = branches_[branches_[i].parent];
      parent.totals.work.Add(branches_[i].totals.work);
      // A filter that leaves out a parent's instances leaves out its row too.
      if (branches_[i].listed && !selection_->filtered()) parent.listed = true;
    }
    result_.inside = branches_[kRoot].totals.work;
    branches_[kRoot].listed = false;
    if (with_operators) result_.operators = ListBranches(MergeOperators(branches_), true);
    result_.branches = ListBranches(std::move(branches_), false);
    return std::move(result_);
  }

 private:
  void AddRanges(const Process& process, const std::vector<std::uint32_t>& branch_of_node) {
    const auto& nodes = process.range_index.nodes();
    selection_->ForEach<RangeEvent>(process, Kind::kRange, [&](const RangeEvent& range) {
      const std::uint32_t node = process.range_index.NodeOf(process.ranges.IndexOf(range));
      Branch& branch = branches_[branch_of_node[node]];
      branch.listed = true;
      ++branch.totals.instances;
      AddTo(branch.totals.total_ns, range.duration());
      AddTo(branch.totals.self_ns, range.duration());
      if (nodes[node].parent == kNone) return;
      // A child on another thread takes none of its parent's own time.
      const RangeEvent& parent = process.ranges[nodes[nodes[node].parent].range];
      if (model_->ShapeOf(parent).thread != model_->ShapeOf(range).thread) return;
      const auto inside = std::clamp<std::int64_t>(parent.end - range.start, 0, range.duration());
      AddTo(branches_[branch.parent].totals.self_ns, -inside);
    });
  }

  void AddWork(const Process& process, const std::vector<std::uint32_t>& branch_of_node) {
    Attributor attributor(*model_, process);
    selection_->ForEachWork(process, [&](Kind kind, const Event& event) {
      const Origin origin = attributor.Of(kind, event);
      const WorkTotals work = WorkTotals::Of(*model_, kind, event);
      if (origin.basis == Origin::Basis::kUnknown) return result_.launch_unknown.Add(work);
      if (origin.node == kNone) return result_.outside.Add(work);
      Branch& branch = branches_[branch_of_node[origin.node]];
      branch.listed = true;
      branch.totals.work.Add(work);
    });
  }

  std::uint32_t Child(std::uint32_t parent, const RangeEvent& range) {
    const Shape& shape = model_->ShapeOf(range);
    std::uint32_t& name = name_of_shape_[range.shape];
    if (name == kNone) {
      name = names_
                 .try_emplace({model_->names[shape.domain], model_->names[shape.name]},
                              static_cast<std::uint32_t>(names_.size()))
                 .first->second;
    }
    const auto [entry, added] =
        index_.try_emplace({parent, name}, static_cast<std::uint32_t>(branches_.size()));
    if (added) {
      branches_[parent].children.push_back(entry->second);
      branches_.push_back({{model_->RangeName(range), branches_[parent].totals.level + 1}, parent});
    }
    return entry->second;
  }

  // Of the trace, or of its latest slice.
  const Selection* selection_ = nullptr;
  const Model* model_ = nullptr;
  std::vector<std::uint32_t> name_of_shape_;

  std::vector<Branch> branches_ = {{{"", -1}}};
  absl::flat_hash_map<std::pair<std::string, std::string>, std::uint32_t>
      names_;  // with the domain
  absl::flat_hash_map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t>
      index_;  // by parent and name
  RangeTotals result_;
};

}  // namespace

WorkTotals WorkTotals::Of(const Model& model, Kind kind, const Event& work) {
  if (kind == Kind::kKernel) return {1, 0, 0, work.duration()};
  const std::int64_t batch = std::max<std::uint32_t>(1, model.ShapeOf(work).copies);
  return {0, batch, model.BytesOf(work), work.duration()};
}

void WorkTotals::Add(const WorkTotals& other) {
  kernels += other.kernels;
  AddTo(memory_ops, other.memory_ops);
  AddTo(bytes, other.bytes);
  AddTo(ns, other.ns);
}

RangeTotals RangeTotalsOf(const Selection& selection, bool with_operators) {
  Tree tree;
  tree.Add(selection);
  return tree.Finish(with_operators);
}

RangeTotals RangeTotalsOf(const ReportBuilder& report, bool with_operators) {
  auto& tree = report.Kept<Tree>();
  tree.Add(report.selection);
  return report.in_slice() ? RangeTotals() : tree.Finish(with_operators);
}

}  // namespace gpuprof::impl
