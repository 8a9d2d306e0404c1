// The recorder's own cost, fed by the stand-in CUPTI.

#include <benchmark/benchmark.h>
#include <gpuprof/gpuprof.h>
#include <sched.h>

#include "tests/standin/standin.h"

namespace {

using namespace gpuprof::expect;  // NOLINT(google-build-using-namespace)

void MustHold(benchmark::State& state, const gpuprof::Trace& trace,
              const gpuprof::Expectation& expectation) {
  if (!gpuprof::Check(trace, expectation).passed()) state.SkipWithError("records were lost");
}

void RangeWhenIdle(benchmark::State& state) {
  for ([[maybe_unused]] auto turn : state) const gpuprof::Range range("forward");
}
BENCHMARK(RangeWhenIdle);

// Its CPU time is the calling thread's. The rest is the writer's.
void RangeWhenRecording(benchmark::State& state) {
  gpuprof::Session session;
  for ([[maybe_unused]] auto turn : state) const gpuprof::Range range("forward");
  MustHold(state, session.Stop(), Ranges().Count() == state.iterations());
}
BENCHMARK(RangeWhenRecording)->Iterations(200000)->Repetitions(11)->ReportAggregatesOnly();

// gpuprof's own part of a cycle, since the stand-in's calls cost next to nothing.
void ProfileOfOneKernel(benchmark::State& state) {
  for ([[maybe_unused]] auto turn : state)
    MustHold(state, gpuprof::Profile([] { standin::Launch(); }), Kernels().Count() == 1);
}
BENCHMARK(ProfileOfOneKernel)->UseRealTime()->Unit(benchmark::kMicrosecond);

// Making, decoding, compressing and keeping the records all share the one core that main leaves.
void RecordsOnOneCore(benchmark::State& state) {
  for ([[maybe_unused]] auto turn : state) {
    std::int64_t launches = 0;
    gpuprof::Trace trace = gpuprof::Profile([&] { launches = standin::Flood(5000000); });
    state.PauseTiming();
    MustHold(state, trace,
             Kernels().Count() == launches && ApiCalls("cudaLaunchKernel").Count() == launches);
    state.SetItemsProcessed(state.items_processed() + 2 * launches);
    trace = {};
    state.ResumeTiming();
  }
}
BENCHMARK(RecordsOnOneCore)
    ->UseRealTime()
    ->Iterations(1)
    ->Repetitions(11)
    ->ReportAggregatesOnly()
    ->Unit(benchmark::kMillisecond);

}  // namespace

int main(int argc, char** argv) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  standin::Install();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
