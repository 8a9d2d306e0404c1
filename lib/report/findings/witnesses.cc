#include "lib/report/findings/witnesses.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "lib/analyze/attribution.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMostWitnesses = 256;
constexpr int kMostLinesResolved = 32;
constexpr int kMostRangesClimbed = 64;

// A thread with no range of its own often works for the one thread that has some.
std::uint32_t RangeNodeOf(const Process& process, const Origin& origin) {
  if (origin.node != kNone || origin.call == nullptr) return origin.node;
  const RangeIndex::Latest latest = process.range_index.LatestAt(origin.call->start);
  return latest.several ? kNone : latest.node;
}

}  // namespace

void Witnesses::Add(Kind kind, const Event& record, std::int64_t weight) {
  const Witness witness{kind, &record, static_cast<double>(std::max<std::int64_t>(1, weight))};
  if (++added_ <= kMostWitnesses) return sample_.push_back(witness);
  // At random, since every nth record of a loop may be the same one of its body.
  const std::uint64_t place = random_() % added_;
  if (place < kMostWitnesses) sample_[place] = witness;
}

std::string Witnesses::Range(const Model& model, const Process& process) const {
  struct Blame {
    double weight = 0;
    std::uint32_t depth = 0;
  };
  std::map<std::string, Blame> by_name;
  double total = 0;
  Attributor attributor(model, process);
  const auto& nodes = process.range_index.nodes();
  for (const Witness& witness : sample_) {
    std::uint32_t node = RangeNodeOf(process, attributor.Of(witness.kind, *witness.record));
    total += witness.weight;
    std::set<std::string> blamed;  // a range may lie in another of its name
    for (int i = 0; node != kNone && i < kMostRangesClimbed; ++i, node = nodes[node].parent) {
      const auto [name, added] = blamed.insert(model.RangeName(process.ranges[nodes[node].range]));
      if (!added) continue;
      Blame& blame = by_name[*name];
      blame = {blame.weight + witness.weight, std::max(blame.depth, nodes[node].depth)};
    }
  }
  std::string innermost;
  std::optional<std::uint32_t> depth;
  for (const auto& [name, blame] : by_name) {
    const bool holds_most = blame.weight * 3 >= total * 2;
    if (!holds_most || depth >= blame.depth) continue;
    innermost = name;
    depth = blame.depth;
  }
  return innermost;
}

std::string Witnesses::Location(const CallSites& sites) const {
  std::vector<Witness> heaviest = sample_;
  std::stable_sort(heaviest.begin(), heaviest.end(),
                   [](const Witness& a, const Witness& b) { return a.weight > b.weight; });
  std::map<std::string, double> by_line;
  int resolved = 0;
  for (const Witness& witness : heaviest) {
    const std::optional<CodeLocation> site = sites.Of(*witness.record);
    if (!site) continue;
    by_line[site->ToString()] += witness.weight;
    if (++resolved == kMostLinesResolved) break;
  }
  const auto most =
      std::max_element(by_line.begin(), by_line.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  return most != by_line.end() ? most->first : "";
}

}  // namespace gpuprof::impl
