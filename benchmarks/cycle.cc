// Prints the nanoseconds that a warm Profile of one kernel takes, as JSON. measure.py runs it.

#include <gpuprof/gpuprof.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <vector>

#include "benchmarks/work.h"

namespace {

template <class F>
double MedianNs(F run) {
  std::vector<double> times(501);
  for (double& time : times) {
    const auto begin = std::chrono::steady_clock::now();
    run();
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - begin;
    time = took.count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void ProfileAndJudge() {
  const gpuprof::Verdict verdict =
      gpuprof::Check(gpuprof::Profile(work_one), gpuprof::expect::Kernels().Count() == 1);
  if (verdict.passed()) return;
  std::cerr << verdict << '\n';
  std::exit(1);
}

}  // namespace

int main() {
  work_init(0);
  const double judged = MedianNs(ProfileAndJudge);
  const double recorded = MedianNs([] { gpuprof::Profile(work_one); });
  std::cout << R"({"cycle_ns": )" << judged << R"(, "without_verdict_ns": )" << recorded << "}\n";
}
