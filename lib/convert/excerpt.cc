#include "lib/convert/excerpt.h"

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "lib/analyze/assemble.h"
#include "lib/format/chunk_builder.h"
#include "lib/format/frame_writer.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {
namespace {

// For each kind, by record.
using KeptRecords = std::array<std::vector<bool>, kKindCount>;

// Decides which of one process's records the excerpt holds.
class ExcerptChooser {
 public:
  ExcerptChooser(const Selection& selection, const Process& process)
      : model_(selection.model()),
        process_(process),
        tester_(selection, process),
        attributor_(model_, process),
        kept_nodes_(process.range_index.nodes().size()) {
    for (const KindRow& row : kKindTable)
      WithRecords(process, row.kind, [&](const auto& all) { Kept(row.kind).resize(all.size()); });
  }

  KeptRecords Choose() && {
    for (const KindRow& row : kKindTable)
      WithRecords(process_, row.kind, [&](const auto& all) { KeepSelected(row, all); });
    KeepMemory();
    return std::move(kept_);
  }

 private:
  std::vector<bool>& Kept(Kind kind) { return kept_[IndexOf(kind)]; }

  template <class E>
  void KeepSelected(const KindRow& row, const Array<E>& records) {
    for (const E& event : records) {
      // Labels, stacks and the like count for nothing, and any record may refer to them.
      const bool describes =
          !SourceOf(row.kind, model_.ShapeOf(event)) && row.join != Join::kByThread;
      if (describes) {
        Kept(row.kind)[records.IndexOf(event)] = true;
      } else if (tester_.Test(row.kind, event) == Match::kYes) {
        Keep(row.kind, records, event);
      }
    }
  }

  // With its call and its ranges, so that it is found in the same ranges again.
  template <class E>
  void Keep(Kind kind, const Array<E>& records, const E& event) {
    Kept(kind)[records.IndexOf(event)] = true;
    const std::vector<RangeIndex::Node>& nodes = process_.range_index.nodes();
    for (const Origin& origin : attributor_.AllOf(kind, event)) {
      if (origin.call != nullptr && RowOf(kind).join == Join::kByCall)
        Kept(Kind::kCall)[process_.calls.IndexOf(*origin.call)] = true;
      for (std::uint32_t node = origin.node; node != kNone && !kept_nodes_[node];
           node = nodes[node].parent) {
        kept_nodes_[node] = true;
        Kept(Kind::kRange)[nodes[node].range] = true;
      }
    }
  }

  // With its call alone. Its ranges would pass for instances that were selected.
  void KeepUnselected(const MemoryEvent& allocation) {
    Kept(Kind::kAllocation)[process_.allocations.IndexOf(allocation)] = true;
    if (const Event* call = attributor_.Of(Kind::kAllocation, allocation).call)
      Kept(Kind::kCall)[process_.calls.IndexOf(*call)] = true;
  }

  // The allocations that Unified Memory events fall in, and the release of each that is kept,
  // which would otherwise look like a leak.
  void KeepMemory() {
    std::vector<bool> touched(process_.memory.regions().size());
    for (std::size_t i = 0; i < process_.um.size(); ++i) {
      if (!Kept(Kind::kUm)[i]) continue;
      for (const MemoryMap::Share& share : process_.memory.SharesOf(i))
        touched[process_.memory.AllocationOf(share.region)] = true;
    }
    absl::flat_hash_set<std::uint64_t> held;  // addresses
    for (const MemoryEvent& event : process_.allocations) {
      const std::size_t index = process_.allocations.IndexOf(event);
      if (model_.ShapeOf(event).type != kAllocate) {
        if (held.erase(event.address) != 0) KeepUnselected(event);
      } else if (Kept(Kind::kAllocation)[index] || touched[process_.memory.RegionOf(index)]) {
        KeepUnselected(event);
        held.insert(event.address);
      }
    }
  }

  const Model& model_;
  const Process& process_;
  Selection::Tester tester_;
  Attributor attributor_;
  KeptRecords kept_;
  std::vector<bool> kept_nodes_;
};

// Writes one process's frames.
class ExcerptWriter {
 public:
  ExcerptWriter(const Model& model, const Process& process)
      : model_(model), process_(process), chunks_([this](const EncodedChunk& chunk) {
          segments_.push_back(Segment::InMemory(frames_.Write(NextId(), chunk)));
          rows_ += chunk.rows;
        }) {
    for (const WindowInfo& window : process.windows) {
      begins_.insert(window.begin_ns);
      ends_.insert(window.end_ns);
    }
  }

  std::vector<Segment> Write(const KeptRecords& kept) && {
    for (const KindRow& row : kKindTable) {
      WithRecords(process_, row.kind, [&](const auto& records) {
        for (std::size_t i = 0; i < records.size(); ++i) {
          if (kept[IndexOf(row.kind)][i]) Add(row.kind, records[i]);
        }
      });
    }
    chunks_.Cut();
    const std::uint64_t last_chunk = id_.sequence;
    // Metadata goes first, so that a cut file keeps it.
    std::vector<Segment> all = {Segment::InMemory(frames_.Write(NextId(), process_.info))};
    for (WindowInfo window : process_.windows) {
      window.id = all.size();
      window.first_chunk = 1;
      window.last_chunk = last_chunk;
      window.rows = rows_;
      // What the job as a whole lacks cannot be found again from this file.
      for (const Gap& gap : model_.gaps)
        window.Add({gap.sources, gap.state, gap.cause, gap.remedy, 0, gap.effect});
      window.Add({window.sources, CoverageState::kPartial, kFilteredExport,
                  "For whole counts, read the trace that it was made from."});
      all.push_back(Segment::InMemory(frames_.Write(NextId(), window)));
    }
    all.insert(all.end(), segments_.begin(), segments_.end());
    return all;
  }

 private:
  PacketId NextId() { return {id_.stream, ++id_.sequence}; }

  Shape ShapeInChunk(const Event& event) {
    Shape shape = model_.ShapeOf(event);
    for (std::uint32_t* name : {&shape.name, &shape.domain, &shape.demangled, &shape.short_name})
      *name = *name == 0 ? 0 : chunks_.Name(model_.names[*name]);
    return shape;
  }

  void Add(Kind kind, const Event& event) {
    chunks_.Add(kind, ShapeInChunk(event), {event.start, event.end, event.correlation});
  }

  void Add(Kind kind, const MemoryEvent& event) {
    chunks_.Add(kind, ShapeInChunk(event),
                {event.start, event.end, event.correlation, event.address, event.value});
  }

  void Add(Kind kind, const RangeEvent& range) {
    Shape shape = ShapeInChunk(range);
    Row row{range.start, range.end, range.id, range.parent_id,
            static_cast<std::uint64_t>(range.number)};
    // One that was cut to an edge reaches past it again, so that it is not taken for whole.
    if (range.cut && begins_.contains(range.start)) --row.start;
    if (range.cut && ends_.contains(range.end)) ++row.end;
    // The range that bounded it may be gone. Either way, it owns no work for certain.
    if (range.end_unknown) shape.flags = (shape.flags & ~kRangeOpen) | kRangeCrossThread;
    chunks_.Add(kind, shape, row);
  }

  const Model& model_;
  const Process& process_;
  absl::flat_hash_set<std::int64_t> begins_, ends_;  // of the windows
  FrameWriter frames_;
  ChunkBuilder chunks_;
  PacketId id_{NewStreamId(), 0};
  std::uint64_t rows_ = 0;
  std::vector<Segment> segments_;
};

}  // namespace

Trace ExcerptOf(const Selection& selection) {
  const Model& model = selection.model();
  std::vector<Segment> segments;
  for (const Process& process : model.processes) {
    const std::vector<Segment> own =
        ExcerptWriter(model, process).Write(ExcerptChooser(selection, process).Choose());
    segments.insert(segments.end(), own.begin(), own.end());
  }
  return Storage::MakeTrace(std::move(segments));
}

}  // namespace gpuprof::impl
