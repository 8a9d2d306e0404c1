#include <unistd.h>

#include <iostream>

#include "lib/base/environment.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/report/timeline/views.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

bool WantsColour() {
  return isatty(STDOUT_FILENO) != 0 && Env("NO_COLOR").empty() && Env("TERM") != "dumb";
}

// Whether it is GLOB/N, and not itself the name of a range.
bool NamesOneInstance(const Selection& selection, const std::string& range) {
  const std::size_t slash = range.rfind('/');
  return slash != std::string::npos && ParseCount(range.substr(slash + 1)) &&
         !MatchRangeShapes(selection.model(), range).ok() &&
         MatchRangeShapes(selection.model(), range.substr(0, slash)).ok();
}

class Timeline final : public Command {
 public:
  void Define(Flags& flags) override {
    input_.Define(flags);
    flags.Text("--time", "FROM/TO", filter_.time,
               "Zoom to this time since the start, such as 1.5s/2s; either side may be empty");
    filter_.ranges.Define(
        flags, "Zoom to the matching ranges and their work; GLOB/N zooms to the Nth, from 0");
    flags.Text("--memory", "NAME", memory_,
               "Draw one managed allocation as address against time; * picks the busiest");
    flags.Text("--kernel", "GLOB", filter_.kernel, "Of the kernels, only those that match");
    flags.Text("--device", "N", filter_.device, "Of the GPU work, only this device's");
    flags.Text("--stream", "N", filter_.stream, "Of the GPU work, only this stream's");
    flags.Text("--thread", "GLOB", filter_.thread,
               "Only what the thread of this name or id did or launched");
    flags.Text("--width", "N", width_, "Fit this many characters instead of the terminal");
    flags.Footer("It uses colour on a terminal, unless NO_COLOR is set.");
  }

  int Run() override {
    const Result<std::string> drawing = Draw();
    std::cout << *drawing;
    return drawing.ok() ? kSuccess : Fail(drawing.status());
  }

 private:
  [[nodiscard]] Result<std::string> Draw() const {
    const auto width = ParseWholeFlag("--width", width_);
    if (!width.ok()) return width.status();
    // Ranges choose the time, and all that happened in it is drawn, or a busy GPU would look idle.
    FilterFlags drawn = filter_;
    drawn.ranges = {};
    const Result<Filter> filter = drawn.Parse();
    const Result<Filter> zoom_filter = filter_.Parse();
    if (!zoom_filter.ok()) return zoom_filter.status();
    // Instances are counted from the trace's begin, so an excerpt would not do for a range.
    const bool by_range = !filter_.ranges.range.empty() || filter_.ranges.during;
    const Result<Trace> trace = by_range ? input_.Load() : input_.LoadFor(*filter);
    if (!trace.ok()) return trace.status();
    const Result<Selection> selection = Selection::Make(*trace, *filter);
    if (!selection.ok()) return selection.status();

    const RangeFlags& ranges = filter_.ranges;
    const bool by_instances = ranges.during || !ranges.skip.empty() || !ranges.count.empty();
    const Result<Selection> zoom = by_instances ? Selection::Make(*trace, *zoom_filter) : selection;
    if (!zoom.ok() && NamesOneInstance(*selection, ranges.range)) {
      return Status(StatusCode::kInvalidArgument,
                    Quoted(ranges.range) +
                        " names one instance, so it cannot go with --skip, --count or --during.",
                    "Give the range's name alone.");
    }
    if (!zoom.ok()) return zoom.status();
    const Result<TimeSpan> span = ZoomOf(*zoom, by_instances ? "" : ranges.range);
    if (!span.ok()) return span.status();
    const std::size_t columns =
        *width ? static_cast<std::size_t>(**width) : TerminalWidth(STDOUT_FILENO);
    const bool zoomed = by_instances || !ranges.range.empty() || !filter_.time.empty();
    const Look look{*span, columns, WantsColour(), zoomed};
    Result<std::string> drawing =
        memory_.empty() ? DrawLanes(*selection, look) : DrawMemory(*selection, memory_, look);
    if (drawing.ok()) *drawing += NotesOnZoom(*zoom, look);
    return drawing;
  }

  InputFlags input_;
  FilterFlags filter_;
  std::string memory_, width_;
};

}  // namespace

std::unique_ptr<Command> MakeTimeline() { return std::make_unique<Timeline>(); }

}  // namespace gpuprof::impl
