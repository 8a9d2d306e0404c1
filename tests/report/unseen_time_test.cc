// Traces of several windows, between which nothing is known.

#include <cstdint>
#include <string>
#include <vector>

#include "lib/format/frame_writer.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::int64_t kSamplePeriod = 1000 * kMs;
constexpr std::int64_t kSampleLength = 10 * kMs;

// Window n lasts for 10 ms from the end of second n + 1, and took n ms to attach.
Trace WithSampledWindows(const Synthetic& records, std::int64_t windows) {
  impl::FrameWriter frames;
  std::vector<impl::Segment> segments;
  impl::PacketId id{1, 0};
  const auto add = [&](const auto& content) {
    ++id.sequence;
    segments.push_back(impl::Segment::InMemory(frames.Write(id, content)));
  };
  add(records.process);
  impl::ChunkBuilder chunks(add);
  for (const Synthetic::Entry& entry : records.entries) {
    impl::Shape shape = entry.shape;
    shape.name = chunks.Name(entry.name);
    chunks.Add(entry.kind, shape, entry.row);
  }
  chunks.Cut();
  for (std::int64_t n = 0; n < windows; ++n) {
    impl::WindowInfo window = records.window;
    window.id = static_cast<std::uint64_t>(n + 1);
    window.begin_ns = Synthetic::kOrigin + (n + 1) * kSamplePeriod;
    window.end_ns = window.begin_ns + kSampleLength;
    window.closed = window.shared_begin = window.shared_end = true;
    window.keep_all = false;
    window.sampled = {kSamplePeriod - kSampleLength, 0, n * kMs, 7 * kMs, n == 1};
    add(window);
  }
  return impl::Storage::MakeTrace(segments);
}

// In each window, 200 kernels of 49 us keep the GPU busy for 98% of the time.
Synthetic BusyWindows(std::int64_t windows) {
  Synthetic trace;
  for (std::int64_t n = 1; n <= windows; ++n) {
    for (std::int64_t i = 0; i < 200; ++i) {
      const std::int64_t start = n * kSamplePeriod + kUs + i * 50 * kUs;
      trace.Kernel("steady", n * kSamplePeriod + 100 + i * 20, start, start + 49 * kUs);
    }
  }
  return trace;
}

TEST_CASE("the time between windows is never idle, and every answer says what was seen") {
  const Trace trace = WithSampledWindows(BusyWindows(3), 3);
  const Table busy = MustTabulate(trace, "gpu_busy");
  CHECK(ColumnOf(busy, "Idle Time (ns)") == std::vector<std::string>{"597000"});
  CHECK(ColumnOf(MustTabulate(trace, "rank_sum"), "First to Last (ns)")[0] == "29997000");
  CHECK(ColumnOf(MustTabulate(trace, "gpu_gaps"), "Duration (ns)")[0] == "1000");
  const Table overview = MustTabulate(trace, "overview");
  CHECK(At(overview, "whole run", "Wall Time (ns)") == "30000000");
  CHECK(At(overview, "whole run", "Limit") == "kernels");
  CHECK_LACKS(MustTabulate(trace, "findings"), "launch_bound");
  GPUPROF_CHECK(trace, Kernels().LongestGap() <= 1us);

  const std::string seen = "3 sampled windows saw 1% of the time: 30";
  CHECK_HAS(busy, seen);
  CHECK_HAS(busy, "may have gone on after the last");
  CHECK_HAS(MustTabulate(trace, "cuda_gpu_kern_sum"), seen);
  CHECK_HAS(Summary(trace), seen);
  CHECK_HAS(Check(trace, Copies().Count() == 0), seen);
}

TEST_CASE("a time between two windows is not one in which nothing ran") {
  const Trace trace = WithSampledWindows(BusyWindows(3), 3);
  const Report between = Summary(trace, Filter().Between(100ms, 900ms));
  CHECK_HAS(between, "lies between two of the trace's windows");
  for (const char* zero : {"No kernel ran", "did no work", "Nothing ran"})
    CHECK_LACKS(between, zero);
  CHECK_LACKS(Summary(trace, Filter().Between(100ms, 1005ms)), "lies between");
}

TEST_CASE("a wait at the end of each window is not blamed for the time until the next") {
  Synthetic records;
  for (std::int64_t n = 1; n <= 30; ++n) {
    const std::int64_t begin = n * kSamplePeriod;
    records.Kernel("long", begin + 100, begin + kUs, begin + 9 * kMs);
    records.Call("cudaDeviceSynchronize_v3020", begin + 200).row.end += 9 * kMs;
  }
  CHECK_LACKS(MustTabulate(WithSampledWindows(records, 30), "findings"), "sync_in_loop");
}

TEST_CASE("a window's GPU is not idle while it ends earlier work") {
  Synthetic records;
  records.Kernel("earlier", 0, kSamplePeriod - kMs, kSamplePeriod + 8 * kMs);
  records.LoseCall();
  records.Kernel("own", kSamplePeriod + kMs, kSamplePeriod + 8 * kMs, kSamplePeriod + 10 * kMs);
  const Trace trace = WithSampledWindows(records, 1);
  GPUPROF_CHECK(trace, Kernels().Count() == 1);
  CHECK(std::stod(At(MustTabulate(trace, "overview"), "whole run", "GPU Busy (%)")) == 100);
}

TEST_CASE("reports show each window's stalls, and a kernel's time from window to window") {
  Synthetic records;
  for (std::int64_t n = 1; n <= 3; ++n) {
    const std::int64_t begin = n * kSamplePeriod;
    if (n != 2) records.Kernel("rare", begin + 100, begin + kUs, begin + 2 * kUs);
    // It runs after its window has ended.
    records.Kernel("slowing", begin + 200, begin + 11 * kMs, begin + (11 + n) * kMs);
  }
  const Trace trace = WithSampledWindows(records, 3);
  using Column = std::vector<std::string>;
  const Table windows = MustTabulate(trace, "window_sum");
  CHECK(ColumnOf(windows, "Kernels") == Column{"2", "1", "2"});
  CHECK(ColumnOf(windows, "Attach (ns)") == Column{"", "1000000", "2000000"});
  CHECK(ColumnOf(windows, "Afterwards") == Column{"detached", "attached", "detached"});
  CHECK_HAS(windows, "stayed attached after 1 window");
  const Table kernels = MustTabulate(trace, "kern_window_sum");
  CHECK(ColumnOf(kernels, "Name") == Column{"slowing", "slowing", "slowing", "rare", "rare"});
  CHECK(ColumnOf(kernels, "Window") == Column{"1", "2", "3", "1", "3"});
  CHECK(std::stod(ColumnOf(kernels, "Med vs First (%)")[2]) == 300);
}

TEST_CASE("work keeps its own window's call when ids begin again at each attachment") {
  Synthetic records;
  const auto launch = [&](const char* name, std::int64_t at, std::uint64_t id) {
    records.Kernel(name, at, at + kUs, at + 2 * kUs).row.id = id;
    records.entries[records.entries.size() - 2].row.id = id;
  };
  for (std::int64_t n = 1; n <= 2; ++n) {
    const std::int64_t begin = n * kSamplePeriod;
    records.Range("window " + std::to_string(n), begin + 1, begin + kMs);
    // In the second window, it was launched just before, by a call that went unheard.
    launch("first", begin + 100, 1);
    if (n == 2) records.LoseCall();
    launch("second", begin + 10 * kUs, 2);
  }
  const Trace trace = WithSampledWindows(records, 2);
  GPUPROF_CHECK(trace, Kernels().In("window 1").Count() == 2);
  GPUPROF_CHECK(trace, Kernels().In("window 2").Count() == 1 && Kernels().Count() == 3);
  CHECK_LACKS(Summary(trace), "wrapped");
}

}  // namespace
}  // namespace gpuprof::testing
