// The command on a trace that is larger than GPUPROF_READ_LIMIT.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "lib/format/chunk_builder.h"
#include "lib/format/frame_writer.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

enum class Heads { kTrue, kAbsent, kFalse };

// 20,000 kernels, one each 10 us and of 1 to 4 us in turn, in chunks of 1,000 records. Returns
// where each chunk's frame ends.
std::vector<std::size_t> SaveLongRun(const std::string& path, Heads heads) {
  Synthetic t;
  for (std::int64_t i = 0; i < 20000; ++i) {
    const std::int64_t at = 10 * kUs * i;
    t.Kernel("tick", at + 100, at + kUs, at + (2 + i % 4) * kUs);
  }
  t.Range("run", 0, 200 * kMs);
  impl::FrameWriter frames;
  std::string file = *frames.Write({7, 1000}, t.process);
  std::vector<std::size_t> ends;
  impl::ChunkBuilder chunks(
      [&](impl::EncodedChunk chunk) {
        if (heads == Heads::kAbsent) chunk.extents.clear();
        for (impl::Extent& extent : chunk.extents) {
          if (heads != Heads::kFalse) continue;
          extent.first_ns += 20 * kMs;
          extent.last_ns += 20 * kMs;
        }
        file += *frames.Write({7, ends.size() + 1}, chunk);
        ends.push_back(file.size());
      },
      1000);
  for (const Synthetic::Entry& entry : t.entries) {
    impl::Shape shape = entry.shape;
    shape.name = chunks.Name(entry.name);
    chunks.Add(entry.kind, shape, entry.row);
  }
  chunks.Cut();
  t.window.closed = true;
  WriteFile(path, file + *frames.Write({7, 1001}, t.window));
  return ends;
}

Finished UnderSmallLimit(std::vector<std::string> words) {
  words.insert(words.begin(), {"GPUPROF_READ_LIMIT=256KiB", Built("bin/gpuprof")});
  return Run(words);
}

TEST_CASE("a trace that is too large is summed in slices, or read around a time", "[slices]") {
  const Scratch scratch;
  SaveLongRun("t.gpuprof", GENERATE(Heads::kTrue, Heads::kAbsent, Heads::kFalse));
  const Finished all = UnderSmallLimit({"stats", "t.gpuprof", "-r", "cuda_gpu_kern_sum", "-fcsv"});
  CHECK_HAS(all.out, "50000000,20000,2500.0,2500.0,1000,4000,1118.1,");
  const Finished part =
      UnderSmallLimit({"stats", "t.gpuprof", "-r", "range_tree", "-fcsv", "--time", "100ms/101ms"});
  CHECK_HAS(part.out, "run,0,1,200000000,200000000,100,0,0,250000");
  const Finished lines = UnderSmallLimit({"dump", "t.gpuprof", "--time", "100ms/101ms"});
  CHECK(lines.code == 0);
  CHECK(std::count(lines.out.begin(), lines.out.end(), '\n') > 200);
  CHECK_HAS(UnderSmallLimit({"stats", "t.gpuprof", "--time", "0/1ms"}).out, "only the records");
}

TEST_CASE("a trace that is too large is dumped whole, and drawn around a time", "[slices]") {
  const Scratch scratch;
  SaveLongRun("t.gpuprof", Heads::kTrue);
  const auto sorted_lines = [](const Finished& finished) {
    std::vector<std::string> lines = absl::StrSplit(finished.out, '\n');
    std::sort(lines.begin(), lines.end());
    return lines;
  };
  const Finished sliced = UnderSmallLimit({"dump", "t.gpuprof"});
  CHECK(sliced.code == 0);
  CHECK(sliced.out.rfind(R"({"type":"coverage")", 0) == 0);
  const std::vector<std::string> lines = sorted_lines(sliced);
  CHECK(std::count_if(lines.begin(), lines.end(), [](const std::string& line) {
          return line.rfind(R"({"type":"kernel")", 0) == 0;
        }) == 20000);
  CHECK(bool{lines == sorted_lines(Gpuprof({"dump", "t.gpuprof"}))});

  const std::vector<std::string> zoom = {"timeline", "t.gpuprof", "--time", "100ms/101ms"};
  const Finished drawn = UnderSmallLimit(zoom);
  CHECK_HAS(drawn.out, "kernel tick");
  CHECK(drawn.out == Gpuprof(zoom).out);
}

TEST_CASE("an export of a short time counts the memory that was allocated before", "[slices]") {
  const Scratch scratch;
  Synthetic t;
  for (std::int64_t at = 100; at < 200 * kMs; at += 10 * kUs) {
    t.Kernel("tick", at, at + kUs, at + 2 * kUs);
    if (at == 50 * kMs + 100) t.Allocate(0x10000, 4096, at + 5 * kUs);
    if (at == 100 * kMs + 100) t.Allocate(0x20000, 1024, at + 5 * kUs);
  }
  REQUIRE_OK(t.Build(1000).Save("t.gpuprof"));
  CHECK(UnderSmallLimit({"export", "t.gpuprof", "--time", "100ms/101ms", "-o", "t.json"}).code ==
        0);
  CHECK_HAS(ReadFile("t.json"), R"("args":{"bytes":5120})");
}

TEST_CASE("a time filter reads only the chunks that it needs", "[slices]") {
  const Scratch scratch;
  const std::vector<std::size_t> ends = SaveLongRun("t.gpuprof", Heads::kTrue);
  std::string file = ReadFile("t.gpuprof");
  file[ends[10] - 1] ^= 1;  // in the checksum of the chunk from 50 to 55 ms
  WriteFile("t.gpuprof", file);
  const auto kernels = [](const char* time) {
    return UnderSmallLimit({"stats", "t.gpuprof", "-r", "cuda_gpu_kern_sum", "--time", time}).out;
  };
  CHECK_HAS(kernels("100ms/101ms"), "250,000");
  CHECK_LACKS(kernels("100ms/101ms"), "damaged");
  CHECK_HAS(kernels("49ms/51ms"), "damaged");
  CHECK_HAS(UnderSmallLimit({"stats", "t.gpuprof"}).out, "damaged");
}

TEST_CASE("damaged extents are not believed", "[slices]") {
  const Scratch scratch;
  const std::vector<std::size_t> ends = SaveLongRun("t.gpuprof", Heads::kTrue);
  const std::string sound = ReadFile("t.gpuprof");
  // These bytes of a frame lie in its extents. The chunk is far from the time that is asked for.
  for (std::size_t offset = 75; offset < 90; offset += 3) {
    std::string file = sound;
    file[ends[9] + offset] ^= 1;
    WriteFile("t.gpuprof", file);
    CHECK_HAS(
        UnderSmallLimit({"stats", "t.gpuprof", "-r", "cuda_api_sum", "--time", "100ms/101ms"}).out,
        "damaged");
  }
}

TEST_CASE("what cannot be done in slices says so, and suggests a filter", "[slices]") {
  const Scratch scratch;
  SaveLongRun("t.gpuprof", Heads::kTrue);
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"stats", "t.gpuprof", "-r", "cuda_api_sum,findings"},
        {"stats", "t.gpuprof", "--range", "run", "--count", "1"},
        {"stats", "t.gpuprof", "--of", "weights"}}) {
    const Finished refused = UnderSmallLimit(words);
    CHECK(refused.code == 2);
    CHECK(refused.out.empty());
    CHECK_HAS(refused.err, "too large to read whole");
    CHECK_HAS(refused.err, "--time");
  }
  CHECK_HAS(UnderSmallLimit({"stats", "t.gpuprof", "--range", "ran"}).err, "No range matches");
}

}  // namespace
}  // namespace gpuprof::testing
