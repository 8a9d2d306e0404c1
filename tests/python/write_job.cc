// Writes a trace for each rank of a made-up training job. Usage: write_job FOLDER RANKS STEPS
//
// Each rank runs "warm_up" outside any range, and then its steps. A step copies 4,096 bytes to the
// GPU, and launches 6 kernels in "forward" and 4 in "backward". generated_job.py works out what
// the tables must then hold.

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

#include "tests/support/synthetic.h"

namespace gpuprof::testing {
namespace {

void AddStep(int rank, std::int64_t step, Synthetic& trace) {
  const std::int64_t at = (step + 1) * kMs;
  trace.Range("step", at, at + 900 * kUs);
  trace.Copy(/*kind=*/1, 4096, at + kUs, at + 2 * kUs, at + 5 * kUs);
  trace.Range("forward", at + 10 * kUs, at + 310 * kUs);
  trace.Range("backward", at + 311 * kUs, at + 511 * kUs);
  for (std::int64_t i = 0; i < 10; ++i) {
    const std::int64_t launch = at + (20 + 50 * i) * kUs;
    const std::int64_t duration = 1000 * (i + 1) + rank % 1000 + step % 7;
    trace.Kernel("layer" + std::to_string(i % 5), launch, launch + kUs, launch + kUs + duration);
  }
}

Status WriteRank(const std::string& folder, int rank, int ranks, int steps) {
  Synthetic trace;
  trace.process.host = "node" + std::to_string(rank / 8);
  trace.process.pid = static_cast<std::uint32_t>(1000 + rank % 8);
  trace.process.rank = rank;
  trace.process.ranks = static_cast<std::uint32_t>(ranks);
  trace.window.sources = impl::kOriginalSources;
  trace.window.begin_ns += rank;  // so that each file counts its times from another origin
  trace.Kernel("warm_up", 100 * kUs, 101 * kUs, 102 * kUs);
  for (int step = 0; step < steps; ++step) AddStep(rank, step, trace);
  // Small chunks leave something to read in a file that is cut.
  return trace.Build(/*rows_per_chunk=*/steps < 100 ? 64 : 1 << 16)
      .Save(folder + "/rank" + std::to_string(rank) + ".gpuprof");
}

}  // namespace
}  // namespace gpuprof::testing

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int ranks = std::atoi(argv[2]);
  for (int rank = 0; rank < ranks; ++rank) {
    const gpuprof::Status saved =
        gpuprof::testing::WriteRank(argv[1], rank, ranks, std::atoi(argv[3]));
    if (saved.ok()) continue;
    std::cerr << saved << '\n';
    return 1;
  }
  return 0;
}
