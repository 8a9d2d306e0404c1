// Bare CUPTI with gpuprof's kinds, which only counts its records: the least that such a tracer can
// cost.
#pragma once

#include <cstdint>

namespace gpuprof::bench {

void StartFloor(bool with_calls);
// Returns how many kernels it saw.
std::int64_t StopFloor();
// What CUPTI's own way to tag launches costs, for a push and a pop.
double ExternalCorrelationNs();

}  // namespace gpuprof::bench
