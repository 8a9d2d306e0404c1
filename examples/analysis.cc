// Reads a trace without a GPU: a report, a measure, and an analysis of one's own.
//
// Usage: example_analysis TRACE
#include <gpuprof/gpuprof.h>

#include <iostream>

struct Threads : gpuprof::RecordVisitor {
  void OnKernel(const gpuprof::KernelRecord& k) override {
    total +=
        std::uint64_t{k.grid[0]} * k.grid[1] * k.grid[2] * k.block[0] * k.block[1] * k.block[2];
  }
  std::uint64_t total = 0;
};

int main(int argc, char** argv) {
  const gpuprof::Result<gpuprof::Trace> trace = gpuprof::Load({argv + 1, argv + argc});
  if (!trace.ok()) {
    std::cerr << trace.status() << '\n';
    return 1;
  }
  const auto table =
      gpuprof::Tabulate(*trace, "cuda_gpu_kern_sum:base", gpuprof::Filter().OnDevice(0));
  if (table.ok()) std::cout << gpuprof::Render(*table, {gpuprof::Format::kMarkdown});

  const auto moved = gpuprof::Measure(*trace, gpuprof::expect::Migrations().Bytes());
  if (moved.value) {
    std::cout << "Bytes migrated: " << moved.value->count() << '\n';
  } else {
    std::cout << "Bytes migrated: unknown. " << moved.note << '\n';
  }

  Threads threads;
  if (gpuprof::Visit(*trace, threads).ok()) std::cout << "GPU threads: " << threads.total << '\n';
  std::cout << gpuprof::CoverageOf(*trace).Of(gpuprof::Source::kKernels) << '\n';
}
