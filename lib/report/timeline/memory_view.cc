#include <map>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assessment.h"
#include "lib/base/text.h"
#include "lib/report/timeline/views.h"

namespace gpuprof::impl {
namespace {

constexpr std::uint64_t kMaxRows = 8;
constexpr std::uint64_t kPageBytes = 4096;

struct Subject {
  const Process* process = nullptr;
  std::uint32_t region = 0;
  std::string name;
  std::vector<const MemoryEvent*> events;
  std::int64_t migrated = 0;
};

Result<Subject> Choose(const Selection& selection, const std::string& glob) {
  const Model& model = selection.model();
  Subject best;
  std::vector<std::string> others;
  for (const Process& process : model.processes) {
    std::map<std::uint32_t, Subject> regions;
    // Not the selection's, since where a page is depends on what happened before the zoom.
    for (const MemoryEvent& event : process.um) {
      for (const MemoryMap::Share& share : process.memory.SharesOf(process.um.IndexOf(event))) {
        regions[share.region].events.push_back(&event);
        AddTo(regions[share.region].migrated, share.bytes);
      }
    }
    for (auto& [region, subject] : regions) {
      const std::string name = RegionName(model, process, region);
      const bool matches = name == glob || GlobMatch(glob, name) ||
                           Hex(process.memory.regions()[region].address) == glob;
      if (!matches) {
        others.push_back(name);
      } else if (best.process == nullptr || subject.migrated > best.migrated) {
        best = {&process, region, name, std::move(subject.events), subject.migrated};
      }
    }
  }
  if (best.process != nullptr) return best;
  const Assessment coverage = Assess(model, kMigrations);
  if (!coverage.known()) return Status(StatusCode::kFailedPrecondition, coverage.notes.front());
  return NeverOccurred("active managed allocation", glob, others);
}

class Grid {
 public:
  Grid(const Canvas& canvas, std::uint64_t base, std::uint64_t bytes)
      : canvas_(canvas),
        base_(base),
        band_(std::max<std::uint64_t>(1, (bytes / kMaxRows + kPageBytes - 1) / kPageBytes) *
              kPageBytes),
        rows_(std::clamp<std::uint64_t>((bytes + band_ - 1) / band_, 1, kMaxRows + 1),
              {std::string(canvas.columns(), ' '), std::string(canvas.columns(), ' '), ' '}) {}

  void Add(const MemoryEvent& event, std::uint32_t type, std::int64_t span_begin) {
    const bool moves = IsMigration(type);
    if (!moves && type != kUmCpuFault && type != kUmGpuFault) return;
    const char place = type == kUmToHost || type == kUmCpuFault ? '.' : '#';
    const char arrow = type == kUmToHost ? '<' : '>';
    const std::uint64_t first = event.address - std::min(event.address, base_);
    const std::uint64_t last =
        first +
        (moves ? static_cast<std::uint64_t>(std::max<std::int64_t>(event.amount(), 1)) - 1 : 0);
    for (std::uint64_t i = first / band_; i <= last / band_ && i < rows_.size(); ++i) {
      Row& row = rows_[i];
      // A fault tells where pages are only if it is their first touch.
      if (row.touched && !moves) continue;
      row.touched = true;
      if (event.end < span_begin) row.place_before = place;
      canvas_.Spread(event, [&](std::size_t column, double) {
        row.places[column] = place;
        if (!moves) return;
        const bool one_way = row.arrows[column] == ' ' || row.arrows[column] == arrow;
        row.arrows[column] = one_way ? arrow : 'x';
      });
    }
  }

  void Draw(Canvas& canvas) const {
    for (std::size_t i = rows_.size(); i-- > 0;) {
      std::string cells = rows_[i].arrows;
      char place = rows_[i].place_before;
      for (std::size_t column = 0; column < cells.size(); ++column) {
        if (rows_[i].places[column] != ' ') place = rows_[i].places[column];
        if (cells[column] == ' ') cells[column] = place;
      }
      canvas.Row("+" + HumanBytes(static_cast<double>(i * band_)), cells);
    }
  }

 private:
  struct Row {
    std::string arrows;
    std::string places;  // where the pages were left, in the columns that had an event
    char place_before;
    bool touched = false;
  };

  const Canvas& canvas_;
  std::uint64_t base_;
  std::uint64_t band_;
  std::vector<Row> rows_;
};

}  // namespace

Result<std::string> DrawMemory(const Selection& selection, const std::string& name, Look look) {
  const Model& model = selection.model();
  const Result<Subject> subject = Choose(selection, name);
  if (!subject.ok()) return subject.status();
  const MemoryMap::Region& region = subject->process->memory.regions()[subject->region];
  // Memory from before Start has no known extent but that of its events.
  std::uint64_t base = UINT64_MAX;
  std::uint64_t top = 0;
  TimeSpan active;
  for (const MemoryEvent* event : subject->events) {
    active.Include(*event);
    base = std::min(base, event->address);
    top = std::max(top, event->address + (IsMigration(model.ShapeOf(*event).type)
                                              ? static_cast<std::uint64_t>(event->amount())
                                              : kPageBytes));
  }
  const std::uint64_t bytes =
      subject->region != 0 ? static_cast<std::uint64_t>(region.bytes) : top - base;
  if (subject->region != 0) base = region.address;
  if (!look.zoomed) look.span = active;
  if (look.span.empty())
    return Status(StatusCode::kInvalidArgument, "Nothing falls in this time.", "Zoom out.");

  Canvas canvas(model, look);
  canvas.Paragraph(absl::StrCat(
      Quoted(subject->name), ": ", HumanBytes(static_cast<double>(bytes)), " at ", Hex(base),
      model.processes.size() > 1 ? " in " + subject->process->Label() : ""));
  canvas.Axis();
  Grid grid(canvas, base, bytes);
  for (const MemoryEvent* event : subject->events)
    grid.Add(*event, model.ShapeOf(*event).type, look.span.begin);
  grid.Draw(canvas);
  std::string kernels(canvas.columns(), ' ');
  selection.ForEach(*subject->process, Kind::kKernel, [&](const Event& kernel) {
    canvas.Spread(kernel, [&](std::size_t column, double) { kernels[column] = 'K'; });
  });
  canvas.Row("kernels", kernels);
  canvas.Paragraph("");
  canvas.Paragraph(absl::StrCat("> moving to a GPU, < to the host, x both ways; # on a GPU, . on "
                                "the host; K a kernel runs. A column is ",
                                HumanTime(canvas.column_ns()), "."),
                   "  ");
  for (const std::string& note : Assess(model, kMigrations | kUmFaults).notes)
    canvas.Paragraph(note, "  ");
  return canvas.Take();
}

}  // namespace gpuprof::impl
