// From frames to a Model.

#include "lib/analyze/decode.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assemble.h"
#include "lib/analyze/model.h"
#include "lib/analyze/read_limit.h"
#include "lib/analyze/shape_table.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/format/frame_reader.h"
#include "lib/symbolize/symbolizer.h"

namespace gpuprof::impl {
namespace {

// The packets of one window id. A Snapshot closes a copy of its window, and a flight recorder's
// begin moves on, so there may be several that hold different times.
class WindowVersions {
 public:
  void Add(std::uint64_t sequence, WindowInfo window) {
    Version& version = window.closed ? closed_[window.begin_ns] : open_;
    if (!version.window || sequence >= version.sequence) version = {sequence, std::move(window)};
  }

  // The latest, and each closed one that began before all that came after it.
  std::vector<WindowInfo> Take() {
    std::vector<Version*> latest_first;
    if (open_.window) latest_first.push_back(&open_);
    for (auto& [begin, version] : closed_) latest_first.push_back(&version);
    std::stable_sort(latest_first.begin(), latest_first.end(),
                     [](const Version* a, const Version* b) { return a->sequence > b->sequence; });
    std::vector<WindowInfo> windows;
    for (Version* version : latest_first) {
      WindowInfo& window = *version->window;
      if (windows.empty() || (window.closed && window.begin_ns < windows.back().begin_ns))
        windows.push_back(std::move(window));
    }
    return windows;
  }

 private:
  struct Version {
    std::uint64_t sequence = 0;
    std::optional<WindowInfo> window;
  };

  Version open_;
  std::map<std::int64_t, Version> closed_;  // by begin
};

struct StreamState {
  Process process;
  std::uint64_t info_sequence = 0;
  std::map<std::uint64_t, WindowVersions> windows;    // by id
  std::map<std::uint64_t, std::uint64_t> chunk_rows;  // by sequence
};

// Notes the chunks that a window counts and the file lacks.
void CheckChunks(const StreamState& stream, WindowInfo& window) {
  std::uint64_t rows = 0;
  for (auto chunk = stream.chunk_rows.lower_bound(window.first_chunk);
       chunk != stream.chunk_rows.end() && chunk->first <= window.last_chunk; ++chunk) {
    rows += chunk->second;
  }
  if (rows >= window.rows) return;
  window.Add({window.sources, CoverageState::kPartial,
              "Records that were written are missing from the file.",
              "Copy the file again from where it was recorded.", window.rows - rows});
}

class ModelLoader final : public PacketLoader {
 public:
  ModelLoader(Model& model, std::uint64_t limit) : model_(model), limit_(limit) {}

  Status OnProcess(PacketId id, ProcessInfo process, std::size_t bytes) override {
    StreamState& stream = Stream(id);
    if (id.sequence < stream.info_sequence) return {};
    const bool first = std::exchange(stream.info_sequence, id.sequence + 1) == 0;
    const std::size_t entries = process.devices.size() + process.modules.size() +
                                process.threads.size() + process.symbols.size();
    stream.process.info = std::move(process);
    // A long run repeats it, and the repeats replace each other.
    return Charge((bytes + kEntryBytes * entries) / (first || bytes > (1 << 16) ? 1 : 64));
  }

  Status OnWindow(PacketId id, WindowInfo window, std::size_t bytes) override {
    const std::size_t cost = 2 * sizeof window + 4 * bytes +
                             kEntryBytes * (window.gaps.size() + window.muted_calls.size());
    WindowVersions& versions = Stream(id).windows[window.id];
    versions.Add(id.sequence, std::move(window));
    return Charge(cost);
  }

  Status OnChunk(PacketId id, const DecodedChunk& chunk) override {
    StreamState& stream = Stream(id);
    if (!stream.chunk_rows.emplace(id.sequence, chunk.rows).second) return {};
    std::vector<std::uint32_t> names;
    names.reserve(chunk.names.size());
    for (const std::string_view name : chunk.names) names.push_back(shapes_.Intern(name));
    std::vector<std::uint32_t> shapes;
    shapes.reserve(chunk.shapes.size());
    for (Shape shape : chunk.shapes) {
      for (std::uint32_t* name : {&shape.name, &shape.domain, &shape.demangled, &shape.short_name})
        *name = names[*name];
      shapes.push_back(shapes_.Intern(shape));
    }
    for (const RowColumns& rows : chunk.kinds) {
      if (Status charged = Charge(rows.size * BytesOfRecord(rows.kind)); !charged.ok())
        return charged;
      Append(rows, shapes, stream.process);
    }
    return Charge(kEntryBytes);
  }

  void OnWholeJob() override { model_.whole_job = true; }

  void OnDamage(const Segment& segment, std::uint64_t bytes) override {
    model_.gaps.push_back({kAllSources, CoverageState::kPartial,
                           absl::StrCat(Quoted(segment.origin), " is cut or damaged: ",
                                        Counted(bytes, "byte"), " of it could not be read."),
                           "The rest is sound. If it was copied, copy it again."});
  }

  void MoveProcesses() override {
    std::vector<StreamState*> order;
    for (auto& [id, stream] : streams_) {
      for (auto& [window_id, versions] : stream.windows) {
        for (WindowInfo& window : versions.Take()) {
          CheckChunks(stream, window);
          stream.process.windows.push_back(std::move(window));
        }
      }
      stream.process.stream_id = id;
      order.push_back(&stream);
    }
    const auto key = [](const Process& p) {
      return std::make_tuple(p.info.rank, std::string_view(p.info.host), p.info.pid,
                             p.windows.empty() ? 0 : p.windows[0].begin_ns);
    };
    std::stable_sort(order.begin(), order.end(),
                     [&](auto* a, auto* b) { return key(a->process) < key(b->process); });
    for (StreamState* stream : order) model_.processes.push_back(std::move(stream->process));
  }

 private:
  static void Append(const RowColumns& rows, const std::vector<std::uint32_t>& shapes,
                     Process& process) {
    const Fields fields = RowOf(rows.kind).fields;
    if (fields == Fields::kNarrow) {
      Event* out = process.Of(rows.kind).Extend(rows.size);
      rows.ForEach<false>(
          [&](std::uint32_t shape, const Row& row) { *out++ = EventFrom(row, shapes[shape]); });
    } else if (fields == Fields::kRange) {
      RangeEvent* out = process.ranges.Extend(rows.size);
      rows.ForEach([&](std::uint32_t shape, const Row& row) {
        *out++ = RangeEventFrom(row, shapes[shape]);
      });
    } else {
      MemoryEvent* out = process.Of<MemoryEvent>(rows.kind).Extend(rows.size);
      rows.ForEach([&](std::uint32_t shape, const Row& row) {
        *out++ = MemoryEventFrom(row, shapes[shape]);
      });
    }
  }

  StreamState& Stream(PacketId id) {
    const auto [entry, added] = streams_.try_emplace(id.stream);
    if (added) used_ += 4 * sizeof(StreamState);
    return entry->second;
  }

  Status Charge(std::uint64_t bytes) {
    used_ += bytes;
    if (used_ + shapes_.bytes() <= limit_) return {};
    return OverReadLimit("Reading this trace", limit_, "Read fewer files at once");
  }

  Model& model_;
  const std::uint64_t limit_;
  std::uint64_t used_ = 0;
  std::map<std::uint64_t, StreamState> streams_;
  ShapeTable shapes_{model_};
};

Status DecodeModel(const Storage& storage, const DecodeHooks& hooks, Model& model) {
  const Result<std::uint64_t> limit = ReadLimit();
  if (!limit.ok()) return limit.status();
  ModelLoader loader(model, *limit);
  const auto progress = [&](std::uint64_t done, std::uint64_t total) {
    if (hooks.progress) hooks.progress(done, total);
  };
  if (Status read = ReadFrames(storage.segments(), loader, progress); !read.ok()) return read;
  loader.MoveProcesses();
  model.resolver = hooks.resolver ? hooks.resolver : SharedResolver();
  AssembleModel(model);
  return {};
}

std::shared_ptr<const Model> FailedModel(const Status& status) {
  auto model = std::make_shared<Model>();
  model->status = status;
  model->gaps = {GapFrom(
      status, kAllSources,
      status.code() == StatusCode::kDisabled ? CoverageState::kOff : CoverageState::kUnavailable)};
  return model;
}

}  // namespace

std::unique_ptr<PacketLoader> MakePacketLoader(Model& model, std::uint64_t limit) {
  return std::make_unique<ModelLoader>(model, limit);
}

std::shared_ptr<const Model> ModelOf(const Trace& trace, const DecodeHooks& hooks) {
  const Storage* storage = Storage::Of(trace);
  if (storage == nullptr) return FailedModel(trace.status());
  return std::static_pointer_cast<const Model>(
      storage->Decoded([&]() -> std::shared_ptr<const Model> {
        auto model = std::make_shared<Model>();
        const Status status = Guarded([&] { return DecodeModel(*storage, hooks, *model); });
        return status.ok() ? model : FailedModel(status);
      }));
}

}  // namespace gpuprof::impl
