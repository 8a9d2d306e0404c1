// Writes a large trace for the summarizer's benchmarks. Usage: bench_generate RECORDS PATH
//
// Four threads each run steps of 100 launches of 50 different kernels, and deliver their records in
// batches, as CUPTI does.

#include <cstdlib>
#include <random>

#include "lib/format/trace_builder.h"

int main(int argc, char** argv) {
  using namespace gpuprof::impl;  // NOLINT(google-build-using-namespace)
  constexpr std::int64_t kThreads = 4, kBatch = 4000, kStep = 100, kPeriodNs = 8000,
                         kOrigin = 1700000000000000000;
  if (argc != 3) return 2;
  TraceBuilder builder;
  ChunkBuilder& chunks = builder.chunks();
  std::mt19937 random(1);
  const auto noise = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
  for (std::int64_t first = 0; 2 * kThreads * first < std::atoll(argv[1]); first += kBatch) {
    for (std::int64_t thread = 0; thread < kThreads; ++thread) {
      for (std::int64_t i = first; i < first + kBatch; ++i) {
        const auto id = static_cast<std::uint64_t>(1 + i * kThreads + thread);
        const std::int64_t at = kOrigin + 1000 + i * kPeriodNs + thread * 500 + noise(400);
        Shape shape;
        shape.thread = static_cast<std::uint32_t>(100 + thread);
        shape.name = chunks.Name("step");
        if (i % kStep == 0)
          chunks.Add(Kind::kRange, shape, {at - 500, at + kStep * kPeriodNs - 2000, id});
        shape.name = chunks.Name("cudaLaunchKernel_v7000");
        chunks.Add(Kind::kCall, shape, {at, at + 3000 + noise(1000), id});
        shape = {};
        shape.stream = static_cast<std::uint32_t>(7 + thread);
        shape.name = chunks.Name("kernel" + std::to_string(i % 50));
        chunks.Add(Kind::kKernel, shape, {at + 6000, at + 7000 + 32 * noise(100), id});
      }
    }
  }
  WindowInfo window;
  window.begin_ns = kOrigin;
  window.end_ns = 2 * kOrigin;
  window.sources = kAllSources;
  return Storage::MakeTrace(builder.Finish({}, window)).Save(argv[2]).ok() ? 0 : 1;
}
