// Writes the fuzzers' first inputs into the folders trace, parser and sqlite.

#include <zstd.h>

#include <filesystem>
#include <fstream>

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

}  // namespace

int main() {
  std::error_code error;
  for (const char* folder : {"trace", "parser", "sqlite"})
    std::filesystem::create_directory(folder, error);
  Write(
      "parser/budget",
      "\xEF\xBB\xBF# "
      "comment\r\nKernels(\"k*\").In('outer?').Each(\"inner\").OnStream(7).MedianTime() <= 1.5us\n"
      "!(Migrations(kHostToDevice).Of(\"first\").Bytes() > 2_MiB) && (Kernels().Occupancy() >= 50% "
      "|| Syncs().During(\"\\x2A\").Count() != 1'000);\n");
  return WriteSeeds(1) && WriteSeeds(2) && WriteSeeds(3) ? 0 : 1;
}
