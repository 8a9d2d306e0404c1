#include "lib/record/sink/empty_trace.h"

#include "lib/format/frame_writer.h"
#include "lib/format/storage.h"
#include "lib/record/host/process.h"

namespace gpuprof::impl {

WindowInfo EmptyWindow(const Status& why, Sources asked) {
  const bool disabled = why.code() == StatusCode::kDisabled;
  WindowInfo window;
  window.closed = true;
  window.gaps = {GapFrom(why, asked, disabled ? CoverageState::kOff : CoverageState::kUnavailable)};
  return window;
}

WindowInfo PromiseOf(const WindowInfo& flight_recorder) {
  WindowInfo window;
  window.id = flight_recorder.id;
  window.begin_ns = flight_recorder.begin_ns;
  window.gaps = {{kDefaultSources, CoverageState::kUnavailable,
                  "A flight recorder writes its records at its end, and this one has not ended: "
                  "the process was killed or crashed, or is still running.",
                  "Let the program call Stop or exit, or save a Snapshot now and then."}};
  return window;
}

Trace EmptyTrace(const Status& why, Sources asked) {
  FrameWriter frames;
  const std::uint64_t stream = NewStreamId();
  return Storage::MakeTrace({Segment::InMemory(frames.Write({stream, 1}, DescribeProcess())),
                             Segment::InMemory(frames.Write({stream, 2}, EmptyWindow(why, asked)))},
                            why);
}

}  // namespace gpuprof::impl
