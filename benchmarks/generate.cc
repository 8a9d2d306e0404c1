// Writes a large trace for the summarizer's benchmarks. Usage: bench_generate RECORDS PATH
//
// Four threads each run steps of 100 launches of 50 different kernels, and deliver their records in
// batches, as CUPTI does. A million records are a second. Its memory does not grow with them.

#include <array>
#include <cstdlib>
#include <random>
#include <string>
#include <utility>

#include "lib/base/file.h"
#include "lib/format/frame_writer.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kThreads = 4, kBatch = 4000, kStep = 100, kKernels = 50, kPeriodNs = 8000,
                       kOrigin = 1700000000000000000;

// A name that is looked up once in each chunk.
class ChunkName {
 public:
  explicit ChunkName(std::string text = "") : text_(std::move(text)) {}

  std::uint32_t In(ChunkBuilder& chunks) {
    if (std::exchange(generation_, chunks.generation()) != chunks.generation())
      index_ = chunks.Name(text_);
    return index_;
  }

 private:
  std::string text_;
  std::uint64_t generation_ = 0;
  std::uint32_t index_ = 0;
};

class Launcher {
 public:
  explicit Launcher(ChunkBuilder& chunks) : chunks_(chunks) {
    for (std::size_t i = 0; i < kernels_.size(); ++i)
      kernels_[i] = ChunkName("kernel" + std::to_string(i));
  }

  // The thread's launch with this number.
  void Launch(std::int64_t thread, std::int64_t i) {
    const auto id = static_cast<std::uint64_t>(1 + i * kThreads + thread);
    const std::int64_t at = kOrigin + 1000 + i * kPeriodNs + thread * 500 + Noise(400);
    Shape shape;
    shape.thread = static_cast<std::uint32_t>(100 + thread);
    if (i % kStep == 0) {
      shape.name = step_.In(chunks_);
      chunks_.Add(Kind::kRange, shape, {at - 500, at + kStep * kPeriodNs - 2000, id});
    }
    shape.name = call_.In(chunks_);
    chunks_.Add(Kind::kCall, shape, {at, at + 3000 + Noise(1000), id});
    shape = {};
    shape.stream = static_cast<std::uint32_t>(7 + thread);
    shape.name = kernels_[static_cast<std::size_t>(i % kKernels)].In(chunks_);
    chunks_.Add(Kind::kKernel, shape, {at + 6000, at + 7000 + 32 * Noise(100), id});
  }

 private:
  std::int64_t Noise(unsigned limit) { return static_cast<std::int64_t>(random_() % limit); }

  ChunkBuilder& chunks_;
  std::mt19937 random_{1};
  ChunkName step_{"step"}, call_{"cudaLaunchKernel_v7000"};
  std::array<ChunkName, kKernels> kernels_;
};

Status Generate(std::int64_t records, const std::string& path) {
  AtomicFile file(path);
  FrameWriter frames;
  PacketId id{NewStreamId(), 0};
  WindowInfo window;
  ChunkBuilder chunks([&](const EncodedChunk& chunk) {
    window.last_chunk = ++id.sequence;
    window.rows += chunk.rows;
    file.Write(*frames.Write(id, chunk));
  });
  Launcher launcher(chunks);
  std::int64_t first = 0;
  for (; 2 * kThreads * first < records && file.status().ok(); first += kBatch) {
    for (std::int64_t thread = 0; thread < kThreads; ++thread) {
      for (std::int64_t i = first; i < first + kBatch; ++i) launcher.Launch(thread, i);
    }
  }
  chunks.Cut();
  window.begin_ns = kOrigin;
  window.end_ns = kOrigin + (first + 2) * kPeriodNs;
  window.closed = true;
  window.sources = kAllSources;
  window.first_chunk = 1;
  file.Write(*frames.Write({id.stream, id.sequence + 1}, ProcessInfo()));
  file.Write(*frames.Write({id.stream, id.sequence + 2}, window));
  return file.Commit();
}

}  // namespace
}  // namespace gpuprof::impl

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  return gpuprof::impl::Generate(std::atoll(argv[1]), argv[2]).ok() ? 0 : 1;
}
