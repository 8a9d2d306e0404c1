// Writes traces of awkward shapes, for growth.py. Usage: bench_shapes SHAPE STEPS PATH
//
// Each step is a range and a launch, 2 us after the last.

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/format/trace_builder.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kOrigin = 1700000000000000000;
constexpr std::int64_t kPeriodNs = 2000;
constexpr std::int64_t kInStepNs = 900;
constexpr std::uint64_t kManagedBase = std::uint64_t{0x7F} << 40;

// One process. Times are from the start of the trace.
class Script {
 public:
  explicit Script(std::int64_t steps) : end_ns_((2 * steps + 1000) * kPeriodNs) {}

  [[nodiscard]] std::int64_t end_ns() const { return end_ns_; }
  ProcessInfo& process() { return process_; }

  // Returns its token.
  std::uint64_t Range(const std::string& name, std::int64_t start, std::int64_t end,
                      std::uint32_t thread = 1, std::uint64_t token = 0) {
    Shape shape = Named(name);
    shape.thread = thread;
    Add(Kind::kRange, shape, {start, end, ++last_range_, token});
    return last_range_;
  }

  void Launch(const std::string& name, std::int64_t at, std::uint32_t thread = 1,
              std::uint32_t stream = 7) {
    Call("cudaLaunchKernel_v7000", at, thread);
    Shape shape = Named(name);
    shape.stream = stream;
    shape.grid_x = shape.grid_y = shape.grid_z = shape.block_y = shape.block_z = 1;
    shape.block_x = shape.registers = 32;
    Add(Kind::kKernel, shape, {at + 200, at + 500, last_call_});
  }

  void Allocate(std::int64_t at, std::uint64_t address, std::uint64_t bytes) {
    Call("cudaMalloc_v3020", at, 1);
    Shape shape;
    shape.type = kAllocate;
    shape.target_memory = 3;  // the device's
    Add(Kind::kAllocation, shape, {at + 50, at + 50, last_call_, address, bytes});
  }

  void CpuFault(std::int64_t at, std::uint64_t address) {
    Shape shape;
    shape.type = kUmCpuFault;
    Add(Kind::kUm, shape, {at, at, 0, address, 0x400000});
  }

  void Finish(std::vector<Segment>& segments) {
    WindowInfo window;
    window.begin_ns = kOrigin;
    window.end_ns = kOrigin + end_ns_;
    window.sources = kAllSources;
    for (Segment& segment : builder_.Finish(process_, window))
      segments.push_back(std::move(segment));
  }

 private:
  Shape Named(const std::string& name) {
    Shape shape;
    shape.name = builder_.chunks().Name(name);
    return shape;
  }
  void Call(const std::string& name, std::int64_t at, std::uint32_t thread) {
    Shape shape = Named(name);
    shape.thread = thread;
    Add(Kind::kCall, shape, {at, at + 100, ++last_call_});
  }
  void Add(Kind kind, const Shape& shape, Row row) {
    row.start += kOrigin;
    row.end += kOrigin;
    builder_.chunks().Add(kind, shape, row);
  }

  std::int64_t end_ns_;
  TraceBuilder builder_;
  ProcessInfo process_;
  std::uint64_t last_call_ = 0, last_range_ = 0;
};

struct Step {
  std::uint32_t number;
  std::int64_t at;
};

void Plain(Script& script, Step step) {
  script.Range("step", step.at, step.at + kInStepNs);
  script.Launch("k", step.at + 10);
}

// Each range lies inside the one before, as when a push is not popped.
void Deep(Script& script, Step step) {
  script.Range("step", step.at, script.end_ns() - step.at / 2);
  script.Launch("k", step.at + 10);
}

// One instance lasts throughout, and a thread with no range launches the work.
void Outer(Script& script, Step step) {
  if (step.number == 0) script.Range("step", 1, script.end_ns() - 1, 2);
  script.Range("step", step.at, step.at + kInStepNs, 2);
  script.Launch("k", step.at + 1000);
}

// Each task hands its token to the next, on the other thread.
void Chain(Script& script, Step step) {
  const std::uint32_t thread = 1 + step.number % 2;
  script.Range("step", step.at, step.at + kInStepNs, thread, step.number);
  script.Launch("k", step.at + 10, thread);
}

// A named thread for each request.
void Threads(Script& script, Step step) {
  const std::uint32_t thread = 10 + step.number;
  script.process().threads.push_back({thread, "request"});
  script.Range("step", step.at, step.at + kInStepNs, thread);
  script.Launch("k", step.at + 10, thread);
  script.CpuFault(step.at + 700, kManagedBase + std::uint64_t{step.number % 64} * 4096);
}

void Streams(Script& script, Step step) {
  const std::uint32_t stream = 10 + step.number;
  script.process().streams.push_back({stream, stream, false, "request"});
  script.Range("step", step.at, step.at + kInStepNs);
  script.Launch("k", step.at + 10, 1, stream);
}

void Names(Script& script, Step step) {
  script.Range("step " + std::to_string(step.number), step.at, step.at + kInStepNs);
  script.Launch("k", step.at + 10);
}

// The same names, and every range is slower.
void SlowerNames(Script& script, Step step) {
  script.Range("step " + std::to_string(step.number), step.at, step.at + 2 * kInStepNs);
  script.Launch("k", step.at + 10);
}

void Leaks(Script& script, Step step) {
  Plain(script, step);
  script.Allocate(step.at + 600, kManagedBase + std::uint64_t{step.number} * 4096, 4096);
}

using StepWriter = void(Script&, Step);

void Write(Script& script, StepWriter* write, std::uint32_t steps, std::vector<Segment>& segments) {
  for (std::uint32_t i = 0; i < steps; ++i) write(script, {i, (i + 1) * kPeriodNs});
  script.Finish(segments);
}

// Empty if there is no such shape. "ranks" has `size` processes of 20 plain steps.
std::vector<Segment> SegmentsOf(std::string_view shape, std::uint32_t size) {
  constexpr std::pair<std::string_view, StepWriter*> kShapes[] = {
      {"plain", Plain},     {"deep", Deep},       {"outer", Outer}, {"chain", Chain},
      {"threads", Threads}, {"streams", Streams}, {"names", Names}, {"slower_names", SlowerNames},
      {"leaks", Leaks}};
  constexpr std::uint32_t kStepsOfRank = 20, kRanksOfHost = 8;
  std::vector<Segment> segments;
  for (std::uint32_t rank = 0; shape == "ranks" && rank < size; ++rank) {
    Script script(kStepsOfRank);
    script.process().rank = rank;
    script.process().ranks = size;
    script.process().host = "node" + std::to_string(rank / kRanksOfHost);
    script.process().pid = 100 + rank % kRanksOfHost;
    Write(script, Plain, kStepsOfRank, segments);
  }
  for (const auto& [name, write] : kShapes) {
    if (name != shape) continue;
    Script script(size);
    Write(script, write, size, segments);
  }
  return segments;
}

}  // namespace
}  // namespace gpuprof::impl

int main(int argc, char** argv) {
  using namespace gpuprof::impl;  // NOLINT(google-build-using-namespace)
  std::vector<Segment> segments;
  if (argc == 4) segments = SegmentsOf(argv[1], static_cast<std::uint32_t>(std::atoll(argv[2])));
  if (segments.empty()) {
    std::cerr << "Usage: bench_shapes SHAPE STEPS PATH\n";
    return 2;
  }
  return Storage::MakeTrace(std::move(segments)).Save(argv[3]).ok() ? 0 : 1;
}
