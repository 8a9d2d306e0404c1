#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/report/timeline/views.h"

namespace gpuprof::impl {
namespace {

TimeSpan Everything(const Selection& selection) {
  TimeSpan span;
  const auto include = [&](const Process&, const Event& event) { span.Include(event); };
  for (const Kind kind : kGpuKinds) selection.ForEach(kind, include);
  selection.ForEach<MemoryEvent>(Kind::kUm, include);
  selection.ForEach<RangeEvent>(Kind::kRange, include);
  return span;
}

Result<TimeSpan> SpanOfRanges(const Selection& selection, const std::string& range) {
  const Model& model = selection.model();
  Result<std::vector<bool>> shapes = MatchRangeShapes(model, range);
  // A name may have a slash of its own.
  const std::size_t slash = range.rfind('/');
  const std::optional<std::int64_t> nth = shapes.ok() || slash == std::string::npos
                                              ? std::nullopt
                                              : ParseCount(range.substr(slash + 1));
  if (nth) shapes = MatchRangeShapes(model, range.substr(0, slash));
  if (!shapes.ok()) return shapes.status();

  TimeSpan span;
  std::size_t most = 0;
  for (const Process& process : model.processes) {
    const RangeMatcher matcher(model, process, *shapes);
    most = std::max(most, matcher.instances().size());
    const auto chosen = [&](std::size_t instance) {
      return !nth || instance == static_cast<std::size_t>(*nth);
    };
    for (std::size_t i = 0; i < matcher.instances().size(); ++i) {
      if (chosen(i)) span.Include(process.ranges[matcher.instances()[i]]);
    }
    Attributor attributor(model, process);
    selection.ForEachWork(process, [&](Kind kind, const Event& work) {
      const Origin origin = attributor.Of(kind, work);
      if (!nth) {
        if (matcher.In(origin) == Match::kYes) span.Include(work);
        return;
      }
      matcher.ForEachInstance(origin, [&](std::size_t instance, Match match) {
        if (match == Match::kYes && chosen(instance)) span.Include(work);
      });
    });
  }
  if (!span.empty()) return span;
  return Status(StatusCode::kInvalidArgument,
                absl::StrCat("There is no range ", Quoted(range), ": it occurred ",
                             Counted(most, "time"), "."),
                "Count from 0.");
}

}  // namespace

Result<TimeSpan> ZoomOf(const Selection& selection, const std::string& range) {
  Result<TimeSpan> span = range.empty() ? Everything(selection) : SpanOfRanges(selection, range);
  const internal::Criteria& criteria = selection.criteria();
  const std::int64_t origin = selection.model().origin_ns;
  if (criteria.from_ns) span->begin = std::max(span->begin, origin + *criteria.from_ns);
  if (criteria.to_ns) span->end = std::min(span->end, origin + *criteria.to_ns);
  return span;
}

std::string NotesOnZoom(const Selection& selection, const Look& look) {
  Canvas canvas(selection.model(), look);
  for (const std::string& note : selection.NarrowingNotes()) canvas.Paragraph(note, "  ");
  if (!selection.criteria().instances.empty() && MayLackInstances(selection.model()))
    canvas.Paragraph("Ranges may be missing, so these may be the wrong instances.", "  ");
  return canvas.Take();
}

}  // namespace gpuprof::impl
