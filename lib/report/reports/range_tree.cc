#include <utility>

#include "absl/container/flat_hash_map.h"
#include "lib/report/catalog.h"
#include "lib/report/reports/range_notes.h"

namespace gpuprof::impl {
namespace {

struct Work {
  std::int64_t kernels = 0, memory_ops = 0, bytes = 0, ns = 0;

  void Add(const Work& other) {
    kernels += other.kernels;
    memory_ops += other.memory_ops;
    AddTo(bytes, other.bytes);
    AddTo(ns, other.ns);
  }
};

// All the ranges with one path of names from the root.
struct Branch {
  std::string name;
  std::uint32_t parent = 0;
  std::int64_t level = -1;
  std::int64_t instances = 0, total_ns = 0, self_ns = 0;
  Work work{};
  std::vector<std::uint32_t> children{};
};

class Tree {
 public:
  explicit Tree(ReportBuilder& report) : report_(report), model_(report.model) {}

  void Add(const Process& process) {
    const auto& nodes = process.range_index.nodes();
    std::vector<std::uint32_t> branch_of(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i)
      branch_of[i] = Child(nodes[i].parent == kNone ? 0 : branch_of[nodes[i].parent],
                           process.ranges[nodes[i].range]);

    report_.selection.ForEach<RangeEvent>(process, Kind::kRange, [&](const RangeEvent& range) {
      const std::uint32_t node = process.range_index.NodeOf(process.ranges.IndexOf(range));
      Branch& branch = branches_[branch_of[node]];
      ++branch.instances;
      AddTo(branch.total_ns, range.duration());
      AddTo(branch.self_ns, range.duration());
      if (nodes[node].parent == kNone) return;
      // A child on another thread takes none of its parent's own time.
      const RangeEvent& parent = process.ranges[nodes[nodes[node].parent].range];
      const std::int64_t inside =
          std::clamp<std::int64_t>(parent.end - range.start, 0, range.duration());
      if (model_.ShapeOf(parent).thread == model_.ShapeOf(range).thread)
        AddTo(branches_[branch.parent].self_ns, -inside);
    });

    Attributor attributor(model_, process);
    report_.selection.ForEachWork(process, [&](Kind kind, const Event& event) {
      const Origin origin = attributor.Of(kind, event);
      Work& work = origin.basis == Origin::Basis::kUnknown ? unknown_
                   : origin.node == kNone                  ? outside_
                                                           : branches_[branch_of[origin.node]].work;
      work.Add({kind == Kind::kKernel ? 1 : 0, kind == Kind::kKernel ? 0 : 1, model_.BytesOf(event),
                event.duration()});
    });
  }

  void Write() {
    constexpr std::int64_t kMaxIndent = 16;
    for (std::size_t i = branches_.size(); i-- > 1;)
      branches_[branches_[i].parent].work.Add(branches_[i].work);
    const bool attributed = report_.Known(Bit(Source::kAttribution));
    for (std::vector<std::uint32_t> pending = {0}; !pending.empty();) {
      Branch& branch = branches_[pending.back()];
      pending.pop_back();
      std::sort(branch.children.begin(), branch.children.end(),
                [&](std::uint32_t a, std::uint32_t b) {
                  return std::tie(branches_[a].total_ns, branches_[b].name) <
                         std::tie(branches_[b].total_ns, branches_[a].name);
                });
      pending.insert(pending.end(), branch.children.begin(), branch.children.end());
      if (branch.instances == 0) continue;
      report_.Row(
          {{std::string(2 * static_cast<std::size_t>(std::min(branch.level, kMaxIndent)), ' ') +
                branch.name,
            branch.level, branch.instances, branch.total_ns,
            std::max<std::int64_t>(0, branch.self_ns)},
           attributed ? CellsOf(branch.work) : Cells(4)});
    }
    const char* outside = report_.Known(kRangeSources) ? "(no range)" : "(ranges were not traced)";
    for (const auto& [name, work] :
         {std::pair(outside, outside_), std::pair("(launch unknown)", unknown_)}) {
      if (work.kernels + work.memory_ops > 0) report_.Row({{name}, Cells(4), CellsOf(work)});
    }
  }

 private:
  static Cells CellsOf(const Work& work) {
    return {work.kernels, work.memory_ops, work.bytes, work.ns};
  }

  std::uint32_t Child(std::uint32_t parent, const RangeEvent& range) {
    const Shape& shape = model_.ShapeOf(range);
    const auto [entry, added] = index_.try_emplace({parent, shape.domain, shape.name},
                                                   static_cast<std::uint32_t>(branches_.size()));
    if (added) {
      branches_[parent].children.push_back(entry->second);
      branches_.push_back({model_.RangeName(range), parent, branches_[parent].level + 1});
    }
    return entry->second;
  }

  ReportBuilder& report_;
  const Model& model_;
  std::vector<Branch> branches_{1};  // the first is the root
  absl::flat_hash_map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, std::uint32_t>
      index_;
  Work outside_;
  Work unknown_;
};

}  // namespace

void RangeTree(ReportBuilder& report) {
  report.AddKey("Range")
      .Add("Level", Unit::kId)
      .Add("Instances", Unit::kCount)
      .Add("Total Time", Unit::kNanoseconds)
      .Add("Self Time", Unit::kNanoseconds);
  report.Add("Kernels", Unit::kCount)
      .Add("Memory Ops", Unit::kCount)
      .Add("Bytes", Unit::kBytes)
      .Add("Summed GPU Time", Unit::kNanoseconds);
  Tree tree(report);
  for (const Process& process : report.model.processes) tree.Add(process);
  tree.Write();
  NoteRangeLimits(report);
}

}  // namespace gpuprof::impl
