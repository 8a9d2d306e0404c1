// One measurement on a GPU, in a process of its own, as a line of JSON. gpu.py runs it.
//
// Usage: bench_native loops none|floor|floor-gpu|gpuprof|gpuprof-gpu early|late
//        bench_native memory floor|gpuprof KERNELS
//        bench_native ranges | cycle | detach

#include <gpuprof/gpuprof.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <thread>

#include "benchmarks/floor.h"
#include "benchmarks/work.h"

namespace gpuprof::bench {
namespace {

using namespace expect;  // NOLINT(google-build-using-namespace)
using Figures = std::map<std::string, double>;

template <class F>
double Ns(F fn) {
  const auto begin = std::chrono::steady_clock::now();
  fn();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - begin).count();
}

template <class F>
double Median(int rounds, F measure) {
  std::vector<double> values(static_cast<std::size_t>(rounds));
  std::generate(values.begin(), values.end(), measure);
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

template <class T>
void Must(bool condition, const T& why) {
  if (condition) return;
  std::cerr << why << '\n';
  std::exit(1);
}

void MustHold(const Trace& trace, const Expectation& expectation) {
  const Verdict verdict = Check(trace, expectation);
  Must(verdict.passed(), verdict);
}

class Tracer {
 public:
  explicit Tracer(const std::string& name)
      : floor_(name.find("floor") == 0),
        own_(name.find("gpuprof") == 0),
        calls_(name.find("-gpu") == std::string::npos) {}

  void Begin() const {
    if (floor_) StartFloor(calls_);
    const Status started =
        own_ ? Start(Options()
                         .SetOutput("bench.gpuprof")
                         .SetOverwrite(true)
                         .SetApiTracing(calls_ ? ApiTracing::kDefault : ApiTracing::kOff))
             : Status();
    Must(started.ok(), started);
  }
  void End() {
    if (floor_) floor_kernels_ = StopFloor();
    if (own_) trace_ = Stop();
  }
  void CheckKept(std::int64_t kernels) const {
    Must(!floor_ || floor_kernels_ == kernels, "the floor lost kernels");
    if (own_) MustHold(trace_, Kernels().Count() == kernels);
    if (own_ && calls_)
      Must(CoverageOf(trace_).Of(Source::kAttribution).state == CoverageState::kComplete,
           CoverageOf(trace_));
  }

 private:
  bool floor_, own_, calls_;
  std::int64_t floor_kernels_ = 0;
  Trace trace_;
};

Figures Loops(Tracer tracer, bool early) {
  constexpr int kWarmUpKernels = 2101;
  if (early) tracer.Begin();
  work_init(1);
  if (!early) tracer.Begin();
  std::array<double, 4> ns{};
  const int kernels = work_all(ns.data());
  const double stop_ns = Ns([&] { tracer.End(); });
  tracer.CheckKept(kernels + (early ? kWarmUpKernels : 0));
  return {
      {"launch", ns[0]}, {"graph", ns[1]}, {"spin", ns[2]}, {"threads", ns[3]}, {"stop", stop_ns}};
}

// As graph replays, which make records several times faster than launches do.
Figures Memory(Tracer tracer, int kernels) {
  work_init(1);
  tracer.Begin();
  work_launch(kernels / 10);
  for (int done = kernels / 10; done < kernels; done += 10000) work_graph(100);
  tracer.End();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  tracer.CheckKept(kernels);
  return {{"peak_mib", static_cast<double>(usage.ru_maxrss) / 1024}};
}

Figures RangeCosts() {
  constexpr int kRounds = 21;
  constexpr int kRanges = 100000;
  const auto burst = [] {
    std::this_thread::sleep_for(20ms);
    return Ns([] {
             for (int i = 0; i < kRanges; ++i) Range range("forward");
           }) /
           kRanges;
  };
  work_init(0);
  Figures figures = {{"idle", Median(kRounds, burst)}};
  const Trace trace = Profile([&] {
    figures["recording"] = Median(kRounds, burst);
    figures["cupti"] = Median(5, ExternalCorrelationNs);
  });
  MustHold(trace, expect::Ranges().Count() == kRounds * kRanges);
  return figures;
}

Figures Cycle() {
  work_init(0);
  Figures figures = {{"cycle", Median(501, [] {
                        return Ns([] { MustHold(Profile(work_one), Kernels().Count() == 1); });
                      })}};
  figures["recording_only"] = Median(501, [] { return Ns([] { Profile(work_one); }); });
  return figures;
}

Figures AfterStop() {
  const auto launch = [] { return Median(9, [] { return work_launch(20000); }); };
  work_init(0);
  Figures figures = {{"before", launch()}};
  MustHold(Profile(work_one), Kernels().Count() == 1);
  figures["stopped"] = launch();
  Status detached;
  figures["detach"] = Ns([&] { detached = experimental::Detach(); });
  Must(detached.ok(), detached);
  figures["detached"] = launch();
  MustHold(Profile(work_one), Kernels().Count() == 1);
  return figures;
}

Figures Measure(const std::vector<std::string>& words) {
  if (words.size() == 3 && words[0] == "loops") return Loops(Tracer(words[1]), words[2] == "early");
  if (words.size() == 3 && words[0] == "memory")
    return Memory(Tracer(words[1]), std::atoi(words[2].c_str()));
  const std::string what = words.size() == 1 ? words[0] : "";
  Must(what == "ranges" || what == "cycle" || what == "detach", "Run benchmarks/gpu.py instead.");
  return what == "ranges" ? RangeCosts() : what == "cycle" ? Cycle() : AfterStop();
}

}  // namespace
}  // namespace gpuprof::bench

int main(int argc, char** argv) {
  const char* separator = "{";
  for (const auto& [name, value] : gpuprof::bench::Measure({argv + 1, argv + argc}))
    std::cout << std::exchange(separator, ", ") << '"' << name << "\": " << value;
  std::cout << "}\n";
}
