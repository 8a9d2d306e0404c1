// What each window costs in a Session of very many, on the stand-in CUPTI. A window holds a range
// and one launch, so that nearly all of its bytes are overhead.

#include <benchmark/benchmark.h>
#include <gpuprof/gpuprof.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <string>

#include "tests/standin/standin.h"

namespace {

struct Series {
  bool sampled = false;
  bool to_file = false;
  std::uint64_t labels = 0;
};

// Of all threads.
double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double ResidentBytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

void LabelPages(std::uint64_t pages, const std::string& prefix) {
  for (std::uint64_t page = 1; page <= pages; ++page) {
    gpuprof::NameMemory(reinterpret_cast<void*>(page << 12), 1 << 12,
                        prefix.empty() ? "" : prefix + std::to_string(page));
  }
}

// Returns the microseconds that each took.
double RunWindows(const Series& series, std::int64_t windows) {
  const double began = CpuSeconds();
  for (std::int64_t step = 0; step < (series.sampled ? 2 : 1) * windows; ++step) {
    const gpuprof::Range range("step");
    standin::Launch();
  }
  return (CpuSeconds() - began) * 1e6 / static_cast<double>(windows);
}

void Windows(benchmark::State& state, const Series& series) {
  const std::int64_t windows = state.range(0);
  const std::string path = std::filesystem::temp_directory_path() /
                           ("gpuprof-windows-" + std::to_string(getpid()) + ".gpuprof");
  gpuprof::Options options = gpuprof::Options().SetCapture("range:step");
  if (series.sampled) options.SetEvery(2).SetMaxStall(std::chrono::hours(1));
  if (series.to_file) options.SetOutput(path);
  standin::Init();
  LabelPages(series.labels, "buffer ");
  gpuprof::Trace trace;
  for ([[maybe_unused]] auto turn : state) {
    gpuprof::Session session(options);
    state.counters["first_tenth_us"] = RunWindows(series, windows / 10);
    const double resident = ResidentBytes();
    RunWindows(series, windows / 10 * 8);
    state.counters["last_tenth_us"] = RunWindows(series, windows / 10);
    state.counters["memory_bytes_each"] =
        (ResidentBytes() - resident) / (0.9 * static_cast<double>(windows));
    trace = session.Stop();
  }
  LabelPages(series.labels, "");

  const double began = CpuSeconds();
  benchmark::DoNotOptimize(gpuprof::Summary(trace));
  state.counters["summary_s"] = CpuSeconds() - began;
  if (!gpuprof::Check(trace, gpuprof::expect::Kernels().In("step").Count() == windows).passed())
    state.SkipWithError("records were lost");
  if (!series.to_file) return;
  state.counters["file_bytes_each"] =
      static_cast<double>(std::filesystem::file_size(path)) / static_cast<double>(windows);
  std::filesystem::remove(path);
}

void AtTwoSizes(benchmark::internal::Benchmark* sizes) {
  sizes->Arg(10'000)->Arg(100'000)->Iterations(1)->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(Windows, sampled, Series{true, true})->Apply(AtTwoSizes);
BENCHMARK_CAPTURE(Windows, triggered_in_memory, Series{})->Apply(AtTwoSizes);
BENCHMARK_CAPTURE(Windows, triggered, Series{false, true})->Apply(AtTwoSizes);
BENCHMARK_CAPTURE(Windows, triggered_with_labels, Series{false, true, 5000})->Apply(AtTwoSizes);

}  // namespace
