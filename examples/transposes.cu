// Three transposes, what the counters say of each, and a test that only the last one passes.
//
//   example_transposes            prints the counters and the verdicts
//   example_transposes padded     tests that one alone, and fails with it
//   gpuprof stats transposes.gpuprof -r range_counters
#include <gpuprof/gpuprof.h>

#include <iostream>
#include <string>

#include "transposes.cuh"

constexpr int kSide = 4096;

bool Passes(const gpuprof::Trace& trace, const std::string& name) {
  using gpuprof::expect::Ranges;
  const gpuprof::Verdict verdict = gpuprof::Check(
      trace, Ranges(name).SectorsPerRequest() <= 4 && Ranges(name).BankConflicts() <= 100);
  std::cout << verdict << '\n';
  return verdict.passed();
}

int main(int argc, char** argv) {
  float* in = nullptr;
  float* out = nullptr;
  if (cudaMalloc(&in, sizeof(float) * kSide * kSide) != cudaSuccess ||
      cudaMalloc(&out, sizeof(float) * kSide * kSide) != cudaSuccess) {
    std::cerr << "This example needs a GPU with 128 MiB to spare.\n";
    return 1;
  }
  const auto transpose = [&](const char* name, auto kernel) {
    gpuprof::Range range(name);
    kernel<<<dim3(kSide / kTile, kSide / kTile), dim3(kTile, kRows)>>>(in, out, kSide);
  };
  const gpuprof::Trace trace = gpuprof::ProfileCounters([&] {
    transpose("naive", naive);
    transpose("tiled", tiled<0>);
    transpose("padded", tiled<1>);
  });
  if (argc > 1) return Passes(trace, argv[1]) ? 0 : 1;

  std::cout << *gpuprof::Tabulate(trace, "range_counters") << '\n';
  for (const char* name : {"naive", "tiled", "padded"}) Passes(trace, name);
  if (auto saved = trace.Save("transposes.gpuprof"); !saved.ok()) std::cerr << saved << '\n';
}
