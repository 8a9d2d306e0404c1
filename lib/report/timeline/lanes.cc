#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assessment.h"
#include "lib/analyze/waits.h"
#include "lib/base/text.h"
#include "lib/report/gpu_processes.h"
#include "lib/report/timeline/lane.h"
#include "lib/report/timeline/memory_lanes.h"
#include "lib/report/timeline/metric_lanes.h"
#include "lib/report/timeline/views.h"

namespace gpuprof::impl {
namespace {

constexpr std::string_view kKernelSymbols = "ABCDEFGHIJKL#";
constexpr std::string_view kRangeSymbols = "MNOPQRSTUVW#";
constexpr std::string_view kWaitSymbols = "~?";
constexpr std::uint32_t kMaxDepth = 4;
constexpr std::size_t kMaxLanes = 24;  // of threads or of streams, in one process
constexpr std::size_t kMaxProcessesDrawn = 16;

char FaultSymbol(std::int64_t count) {
  if (count == 0) return ' ';
  if (count < 10) return '.';
  return count < 100 ? ':' : '!';
}

class Drawing {
 public:
  Drawing(const Selection& selection, const Look& look)
      : selection_(selection), model_(selection.model()), look_(look), canvas_(model_, look) {}

  std::string Draw() {
    if (look_.span.empty()) {
      canvas_.Paragraph(Assess(model_, kGpuWork).state == CoverageState::kComplete
                            ? "No GPU work or range falls in this time."
                            : "There is nothing to draw.");
    } else {
      ChooseLetters();
      canvas_.Axis();
      DrawProcesses();
      WriteLegend();
      WriteMetricLegend(model_, canvas_);
    }
    constexpr Sources kDrawn = kGpuWork | kMigrations | kUmFaults | Bit(Source::kApiCalls);
    for (const std::string& note : Assess(model_, kDrawn | RangeSourcesOf(model_)).notes)
      canvas_.Paragraph(note, "  ");
    return canvas_.Take();
  }

 private:
  using Key = std::pair<std::uint32_t, std::uint32_t>;

  template <class E>
  std::vector<double> TimeByShape(Kind kind) {
    std::vector<double> times(model_.shapes.size());
    selection_.ForEach<E>(kind, [&](const Process&, const Event& event) {
      const std::int64_t inside =
          std::min(event.end, look_.span.end) - std::max(event.start, look_.span.begin);
      if (event.timed() && inside >= 0) times[event.shape] += static_cast<double>(inside + 1);
    });
    return times;
  }

  void ChooseLetters() {
    kernels_.Choose(TimeByShape<Event>(Kind::kKernel), [&](std::uint32_t shape) {
      return model_.KernelOf({0, 0, 0, shape}).brief;
    });
    ranges_.Choose(TimeByShape<RangeEvent>(Kind::kRange), [&](std::uint32_t shape) {
      return model_.RangeName({0, 0, 0, shape});
    });
  }

  // Draws a lane for each key. `key_of` may say that an event has none.
  template <class E, class K, class L>
  void DrawKeyed(const Process& process, Kind kind, const Alphabet& alphabet,
                 std::string_view symbols, K key_of, L label_of) {
    std::map<Key, Lane> lanes;
    bool crowded = false;
    selection_.ForEach<E>(process, kind, [&](const E& event) {
      const Key key = key_of(event);
      if (key.second == kNone || event.end < look_.span.begin || event.start > look_.span.end)
        return;
      auto lane = lanes.find(key);
      if (lane == lanes.end() && lanes.size() < kMaxLanes)
        lane = lanes.try_emplace(key, canvas_, symbols).first;
      crowded = crowded || lane == lanes.end();
      if (lane != lanes.end()) lane->second.Add(event, alphabet.Of(event));
    });
    for (const auto& [key, lane] : lanes) canvas_.Row(label_of(key), lane.Cells());
    if (crowded)
      canvas_.Remark("...", "more lanes did not fit; zoom in, or use --device or --stream");
    if (lanes.empty())
      Absent(process, kind == Kind::kKernel ? "kernels" : "ranges",
             kind == Kind::kKernel ? Bit(Source::kKernels) : RangeSourcesOf(model_));
  }

  void Absent(const Process& process, const char* label, Sources sources) {
    const CoverageState state = StateOf(process, sources);
    if (state == CoverageState::kComplete) return canvas_.Remark(label, "none");
    const char* lead = state == CoverageState::kPartial ? "none recorded, but " : "";
    canvas_.Remark(label, absl::StrCat(lead, NameOf(state), ": see below"));
  }

  void RowOrAbsent(const Process& process, const char* label, Sources sources,
                   const std::string& cells) {
    if (cells.find_first_not_of(' ') == std::string::npos) return Absent(process, label, sources);
    canvas_.Row(label, cells);
  }

  // A helper process is drawn after the others, and only for its ranges.
  void DrawProcesses() {
    std::vector<const Process*> processes = GpuProcessesOf(model_);
    const std::set<const Process*> on_gpu(processes.begin(), processes.end());
    for (const Process& process : model_.processes) {
      if (on_gpu.count(&process) == 0 && !process.ranges.empty()) processes.push_back(&process);
    }
    for (std::size_t i = 0; i < std::min(processes.size(), kMaxProcessesDrawn); ++i) {
      const Process& process = *processes[i];
      if (processes.size() > 1) canvas_.Paragraph(process.Label());
      DrawRanges(process);
      if (on_gpu.count(&process) == 0) continue;
      DrawWaits(process);
      DrawWork(process);
      DrawUnifiedMemory(process);
      DrawMetricLanes(selection_, process, canvas_);
    }
    if (processes.size() > kMaxProcessesDrawn) {
      canvas_.Paragraph(Counted(processes.size() - kMaxProcessesDrawn, "more process") +
                        " did not fit. Name their files to see them.");
    }
  }

  void DrawRanges(const Process& process) {
    const auto thread_and_depth = [&](const RangeEvent& range) {
      const std::uint32_t depth =
          process.range_index.nodes()[process.range_index.NodeOf(process.ranges.IndexOf(range))]
              .depth;
      too_deep_ = too_deep_ || depth >= kMaxDepth;
      return Key{model_.ShapeOf(range).thread, depth < kMaxDepth ? depth : kNone};
    };
    std::uint32_t labelled = kNone;
    const auto label = [&](Key key) {
      const bool same_thread = key.first == labelled;
      labelled = key.first;
      return same_thread ? "  nested" : process.ThreadLabel(key.first);
    };
    DrawKeyed<RangeEvent>(process, Kind::kRange, ranges_, kRangeSymbols, thread_and_depth, label);
  }

  void DrawWaits(const Process& process) {
    const std::vector<Match> waits = FindWaits(model_, process);
    std::map<std::uint32_t, Lane> lanes;  // by thread
    bool crowded = false;
    selection_.ForEach(process, Kind::kCall, [&](const Event& call) {
      const Match wait = waits[process.calls.IndexOf(call)];
      if (wait == Match::kNo || !canvas_.Shows(call)) return;
      const std::uint32_t thread = model_.ShapeOf(call).thread;
      if (lanes.size() == kMaxLanes && lanes.count(thread) == 0) {
        crowded = true;
        return;
      }
      Lane& lane = lanes.try_emplace(thread, canvas_, kWaitSymbols).first->second;
      lane.Add(call, wait == Match::kYes ? 0 : 1);
    });
    for (const auto& [thread, lane] : lanes) {
      canvas_.Row(lanes.size() == 1 ? "host waits" : "waits " + process.ThreadLabel(thread),
                  lane.Cells());
    }
    if (crowded) canvas_.Remark("...", "more threads wait; zoom in, or use --thread");
    if (lanes.empty()) Absent(process, "host waits", Bit(Source::kApiCalls));
    any_wait_ = any_wait_ || !lanes.empty();
  }

  // A stream's name says more than its number, and there is no room for both.
  static std::string StreamLaneLabel(const Process& process, Key device_and_stream) {
    const auto [device, id] = device_and_stream;
    for (const StreamInfo& stream : process.info.streams) {
      if (stream.id == id && !stream.name.empty())
        return absl::StrCat("GPU ", device, " ", stream.name);
    }
    return absl::StrCat("GPU ", device, " stream ", id);
  }

  void DrawWork(const Process& process) {
    DrawKeyed<Event>(
        process, Kind::kKernel, kernels_, kKernelSymbols,
        [&](const Event& kernel) {
          return Key{model_.ShapeOf(kernel).device, model_.ShapeOf(kernel).stream};
        },
        [&](Key key) { return StreamLaneLabel(process, key); });
    const std::vector<LabelledRow> copies = CopyRows(selection_, process, canvas_);
    for (const LabelledRow& row : copies) canvas_.Row(row.label, row.cells);
    if (copies.empty()) Absent(process, "copies", Bit(Source::kCopies));
  }

  void DrawUnifiedMemory(const Process& process) {
    Lane migrations(canvas_, kMemorySymbols);
    std::map<std::uint32_t, std::vector<std::int64_t>> faults = {
        {kUmCpuFault, std::vector<std::int64_t>(canvas_.columns())},
        {kUmGpuFault, std::vector<std::int64_t>(canvas_.columns())}};
    selection_.ForEach<MemoryEvent>(process, Kind::kUm, [&](const MemoryEvent& event) {
      const Shape& shape = model_.ShapeOf(event);
      if (IsMigration(shape.type)) migrations.Add(event, MemorySymbol(Kind::kUm, shape));
      if (faults.count(shape.type) == 0) return;
      canvas_.Spread({event.start, event.start, 0, 0}, [&](std::size_t column, double) {
        AddTo(faults[shape.type][column], shape.type == kUmGpuFault ? event.amount() : 1);
      });
    });
    RowOrAbsent(process, "migrations", kMigrations, migrations.Cells());
    for (const auto& [type, counts] : faults) {
      std::string cells;
      for (const std::int64_t count : counts) cells += FaultSymbol(count);
      RowOrAbsent(process, type == kUmCpuFault ? "CPU faults" : "GPU faults", Bit(UmSource(type)),
                  cells);
    }
  }

  void WriteLegend() {
    canvas_.Paragraph("");
    ranges_.WriteLegend(canvas_, "range", canvas_.columns());
    kernels_.WriteLegend(canvas_, "kernel", canvas_.columns());
    canvas_.Paragraph(
        "> to a GPU, < to the host, = other copy, 0 memset. Faults: . under 10, : under 100, ! "
        "more.",
        "  ");
    if (any_wait_) {
      canvas_.Paragraph("~ the host waits for the GPU, - for under half a column, ? perhaps.",
                        "  ");
    }
    canvas_.Paragraph(absl::StrCat("A column is ", HumanTime(canvas_.column_ns()),
                                   ". Lower case means busy for less than half of it.",
                                   too_deep_ ? " Ranges deeper than four are not drawn." : ""),
                      "  ");
  }

  const Selection& selection_;
  const Model& model_;
  const Look& look_;
  Canvas canvas_;
  Alphabet kernels_{kKernelSymbols};
  Alphabet ranges_{kRangeSymbols};
  bool too_deep_ = false;
  bool any_wait_ = false;
};

}  // namespace

std::string DrawLanes(const Selection& selection, const Look& look) {
  return Drawing(selection, look).Draw();
}

}  // namespace gpuprof::impl
