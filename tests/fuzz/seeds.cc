// Writes the fuzzers' first inputs into a folder for each.

#include <zlib.h>
#include <zstd.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "gpuprof.pb.h"
#include "lib/convert/exporters.h"
#include "lib/convert/sqlite.h"
#include "tests/support/synthetic.h"

namespace {

using namespace gpuprof;

void Write(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

bool WriteSeeds(unsigned seed) {
  std::mt19937 random(seed);
  testing::Synthetic workload = testing::RandomWorkload(random);
  workload.entries.resize(20 + std::size_t{10} * seed);
  workload.window.shared_begin = workload.window.shared_end = seed % 2 == 0;
  workload.process.rank = seed;
  workload.window.Add(
      {impl::Bit(Source::kMemsets), CoverageState::kPartial, "Cause.", "Remedy.", 3});
  std::string framed;
  std::string unpacked;
  for (const impl::Segment& segment : workload.Segments(32)) {
    framed += *segment.memory;
    format::File file;
    if (!file.ParseFromString(*segment.memory)) return false;
    std::string packet(1 << 16, '\0');
    packet.resize(ZSTD_decompress(packet.data(), packet.size(), file.packet(0).data(),
                                  file.packet(0).size()));
    unpacked += packet + std::string(impl::kFrameStart);
  }
  const std::string name = std::to_string(seed);
  Write("trace/framed" + name, framed);
  Write("trace/unpacked" + name, unpacked);

  impl::AtomicFile file("sqlite/" + name);
  if (!impl::ExportNsys(*impl::Selection::Make(workload.Build(), {}), file).ok() ||
      !file.Commit().ok())
    return false;
  impl::Database database("sqlite/" + name, name, true);
  database.Execute(std::string(seed % 2 == 0 ? "DROP TABLE GPUPROF_COVERAGE;" : "") +
                   "PRAGMA page_size = 512; VACUUM");
  return database.status().ok();
}

std::string Fixture(const std::string& name) {
  std::ifstream file(GPUPROF_TEST_DATA "/imports/" + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

bool WriteImportSeeds() {
  const std::string old = Fixture("old_kineto.json");
  Write("kineto/old", old);
  Write("kineto/new", R"({"baseTimeNanoseconds": 1790857026000000000, "deviceProperties": [
    {"id": 0, "computeMajor": 9, "numSms": 132, "maxThreadsPerMultiprocessor": 2048,
     "regsPerMultiprocessor": 65536, "sharedMemPerMultiprocessor": 233472}], "traceEvents": [
    {"ph": "X", "cat": "kernel", "name": "ncclDevKernel_Generic", "ts": 1.5, "dur": 2e3, "args": {
     "Collective name": "allreduce", "In msg nelems": 4, "dtype": "Float", "graph node id": 7,
     "correlation": 1, "block": [64, 1, 1], "warps per SM": inf}},
    {"ph": "X", "cat": "cuda_driver", "name": "cuGraphLaunch", "ts": "0.5", "dur": 1, "args": {"correlation": 1}},
    {"ph": "X", "cat": "cuda_sync", "name": "Stream Sync", "ts": 3, "dur": 1, "tid": -1},
    ], "WARNING": ["Dropped 3"]})");
  gzFile packed = gzopen("kineto/packed", "wb");
  if (packed == nullptr) return false;
  gzwrite(packed, old.data(), static_cast<unsigned>(old.size()));
  if (gzclose(packed) != Z_OK) return false;

  Write("nvprof/all", "");
  impl::Database database("nvprof/all", "all", true);
  database.Execute("PRAGMA page_size = 512;" + Fixture("nvprof.sql"));
  return !old.empty() && database.status().ok();
}

}  // namespace

int main() {
  std::error_code error;
  for (const char* folder : {"trace", "parser", "sqlite", "kineto", "nvprof"})
    std::filesystem::create_directory(folder, error);
  Write(
      "parser/budget",
      "\xEF\xBB\xBF# "
      "comment\r\nKernels(\"k*\").In('outer?').Each(\"inner\").OnStream(7).MedianTime() <= 1.5us\n"
      "!(Migrations(kHostToDevice).Of(\"first\").Bytes() > 2_MiB) && (Kernels().Occupancy() >= 50% "
      "|| Syncs().During(\"\\x2A\").Count() != 1'000);\n");
  return WriteSeeds(1) && WriteSeeds(2) && WriteSeeds(3) && WriteImportSeeds() ? 0 : 1;
}
