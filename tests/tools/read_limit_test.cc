// Long outputs are written as they are made, and all else is held to GPUPROF_READ_LIMIT.

#include <gpuprof/diff.h>
#include <gpuprof/summary.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "lib/format/storage.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

Finished UnderLimit(const std::string& limit, std::vector<std::string> words) {
  words.insert(words.begin(), {"GPUPROF_READ_LIMIT=" + limit, Built("bin/gpuprof")});
  return Run(words);
}

// For the library, while it lives.
struct ReadLimitOf {
  explicit ReadLimitOf(const char* size) { setenv("GPUPROF_READ_LIMIT", size, 1); }
  ReadLimitOf(const ReadLimitOf&) = delete;
  ReadLimitOf& operator=(const ReadLimitOf&) = delete;
  ~ReadLimitOf() { unsetenv("GPUPROF_READ_LIMIT"); }
};

// A small trace with large tables: its 2,500 kernels share a name of 8 KB.
Synthetic LongRows() {
  Synthetic t;
  for (std::int64_t i = 1; i <= 2500; ++i)
    t.Kernel(std::string(8000, 'k'), 1000 * i, 1000 * i + 100, 1000 * i + 200);
  return t;
}

// Likewise for a diff, which names each range after its parents.
Synthetic LongPaths(std::int64_t ns) {
  Synthetic t;
  for (std::int64_t i = 1; i <= 2500; ++i) {
    t.Range(std::to_string(i), 1000 * i, 1000 * i + 900);
    t.Range(std::string(8000, 'r'), 1000 * i + 10, 1000 * i + 10 + ns);
  }
  return t;
}

TEST_CASE("the command writes a table that the limit could not hold", "[growth]") {
  const Scratch scratch;
  Save(LongRows(), "t.gpuprof");
  const Finished csv =
      UnderLimit("1MiB", {"stats", "-f", "csv", "-r", "cuda_gpu_trace", "t.gpuprof"});
  CHECK(csv.code == 0);
  CHECK(std::count(csv.out.begin(), csv.out.end(), '\n') == 2501);
  CHECK(csv.out.size() > 2500 * 8000);

  const Trace trace = MustLoad("t.gpuprof");
  const ReadLimitOf limit("1MiB");
  const Status refused = Tabulate(trace, "cuda_gpu_trace").status();
  CHECK(refused.code() == StatusCode::kResourceExhausted);
  CHECK_HAS(refused, "The table cuda_gpu_trace would take more than 1 MiB of memory");
  CHECK(MustTabulate(trace, "cuda_gpu_trace:rows=100").rows.size() == 100);
}

TEST_CASE("in every format, streamed rows are those that the library holds", "[growth]") {
  const std::string path = GPUPROF_TEST_DATA "/v1/ping_pong.gpuprof";
  const Trace trace = MustLoad(path);
  for (const auto& [word, format] :
       {std::pair("column", Format::kColumn), std::pair("table", Format::kTable),
        std::pair("csv", Format::kCsv), std::pair("tsv", Format::kTsv),
        std::pair("json", Format::kJson), std::pair("markdown", Format::kMarkdown)}) {
    for (const char* report : {"cuda_gpu_trace", "cuda_gpu_trace:nvtx-name:rows=3", "gpu_gaps"}) {
      CAPTURE(word, report);
      const Table table = MustTabulate(trace, report);
      REQUIRE(table.rows.size() >= 3);
      std::string held = Render(table, {format, TimeUnit::kNanoseconds, 80});
      held.pop_back();  // in JSON, the list of tables goes on from here
      CHECK_HAS(Gpuprof({"stats", "-f", word, "--width", "80", "-r", report, path}).out, held);
    }
  }
}

TEST_CASE("the GPU trace merges its processes and kinds by their starts", "[growth]") {
  Synthetic first, second;
  second.process.pid = 200;
  first.Kernel("a", 10, 100, 150);
  first.Copy(1, 64, 30, 300, 320);
  first.Kernel("c", 50, 400, 490);
  second.Kernel("b", 10, 200, 230);
  second.Kernel("d", 30, 400, 410);
  second.Um(impl::kUmToDevice, 0x1000, 4096, 250, 257);
  second.Um(impl::kUmCpuFault, 0x1000, 1, 260, 260);
  std::vector<impl::Segment> segments = first.Segments();
  for (const impl::Segment& segment : second.Segments()) segments.push_back(segment);
  const Table table = MustTabulate(impl::Storage::MakeTrace(segments), "cuda_gpu_trace");
  CHECK(ColumnOf(table, "Duration (ns)") ==
        std::vector<std::string>{"50", "30", "7", "20", "10", "90"});
}

TEST_CASE("a diff is held to the limit", "[growth]") {
  const Trace before = LongPaths(100).Build();
  const Trace after = LongPaths(200).Build();
  REQUIRE_OK(Diff(before, after).status());
  const ReadLimitOf limit("1MiB");
  CHECK_HAS(Diff(before, after).status(), "This comparison would take more than 1 MiB");
}

TEST_CASE("a check is held to the limit", "[growth]") {
  // With its call lost, each kernel may be in every one of the ranges.
  Synthetic t;
  for (std::int64_t i = 1; i <= 700; ++i) {
    t.Range("step", i, 1000 * kMs - i);
    t.Kernel("k", 1000 * i, 1000 * i + 100, 1000 * i + 200);
    t.LoseCall();
  }
  const Trace trace = t.Build();
  const ReadLimitOf limit("1MiB");
  const Verdict verdict = Check(trace, Kernels().Each("step").Count() >= 0);
  CHECK(Outcome(verdict) == "inconclusive");
  CHECK_HAS(verdict, "This check would take more than 1 MiB");
}

TEST_CASE("every command ends at the limit, and leaves no file behind", "[growth]") {
  const Scratch scratch;
  Save(Step({{"k", 100}}), "t.gpuprof");
  // Small files are read whole before any is decoded, so no estimate sees these.
  std::vector<std::string> files;
  const std::string padded = ReadFile("t.gpuprof") + std::string(3 << 20, '\0');
  // Each ends differently, since exact copies are read once.
  for (int i = 0; i < 8; ++i)
    WriteFile(files.emplace_back(std::to_string(i) + ".gpuprof"), padded + std::to_string(i));
  const std::vector<std::string> before = scratch.Files();
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"stats", ".", "-o", "out.csv"},
                                             {"timeline", "."},
                                             {"check", ".", "-e", "Kernels().Count() >= 0"},
                                             {"diff", ".", "."},
                                             {"export", ".", "-o", "out.json"},
                                             {"dump", "."}}) {
    CAPTURE(words[0]);
    const Finished finished = UnderLimit("1MiB", words);
    CHECK(finished.code == 2);
    CHECK_HAS(finished.err, "would take more than 1 MiB of memory");
    CHECK_HAS(finished.err, "raise GPUPROF_READ_LIMIT");
    CHECK(scratch.Files() == before);
  }
}

TEST_CASE("an output that is under way at the limit is removed", "[growth]") {
  const Scratch scratch;
  // To be shortened distinctly, each different name is held, and here each range makes one.
  Synthetic t = LongRows();
  for (std::int64_t i = 1; i <= 2500; ++i) t.Range(std::to_string(i), 1000 * i - 10, 1000 * i + 50);
  Save(t, "t.gpuprof");
  WriteFile("out.txt", "earlier");
  const Finished finished = UnderLimit(
      "4MiB", {"stats", "t.gpuprof", "-r", "cuda_gpu_trace:nvtx-name:mangled", "-o", "out.txt"});
  CHECK(finished.code == 2);
  CHECK_HAS(finished.err, "This command would take more than 4 MiB");
  CHECK(scratch.Files() == std::vector<std::string>{"out.txt", "t.gpuprof"});
  CHECK(ReadFile("out.txt") == "earlier");
}

TEST_CASE("an SQLite export of over a thousand ranks is read back, filtered or not", "[growth]") {
  const Scratch scratch;
  constexpr std::uint32_t kRanks = 1100;
  std::vector<impl::Segment> segments;
  for (std::uint32_t rank = 0; rank < kRanks; ++rank) {
    Synthetic t = Step({{"kept", 100}, {"other", 100}});
    t.process.rank = rank;
    t.process.ranks = kRanks;
    for (const impl::Segment& segment : t.Segments()) segments.push_back(segment);
  }
  const Trace job = impl::Storage::MakeTrace(segments);
  REQUIRE_OK(Export(job, "whole.sqlite"));
  REQUIRE_OK(Export(job, "part.sqlite", Filter().Kernel("kept")));
  for (const char* path : {"whole.sqlite", "part.sqlite"})
    CHECK(At(MustTabulate(MustLoad(path), "cuda_gpu_kern_sum"), "kept", "Instances") == "1100");

  const ReadLimitOf limit("8MiB");
  CHECK_HAS(Load({"part.sqlite"}).status(),
            "The processes of \"part.sqlite\" would take more than");
}

}  // namespace
}  // namespace gpuprof::testing
