// Every measure of a trace. To add one, write its function in measures/, declare it here, and give
// it a row in vocabulary.cc. gauge.h says what such a function does.
#pragma once

#include <gpuprof/status.h>

namespace gpuprof::impl {

struct Gauge;
struct Inquiry;

using GaugeMaker = Result<Gauge>(const Inquiry&);
GaugeMaker CountGauge, BytesGauge, TotalTimeGauge, MaxTimeGauge, BusyTimeGauge, PeakMemoryGauge;
GaugeMaker MedianTimeGauge, PercentileTimeGauge;
GaugeMaker RegistersGauge, OccupancyGauge, SharedMemoryGauge, LocalMemoryGauge, BlocksGauge,
    ThreadsGauge, WavesGauge;
GaugeMaker OverlapGauge, LongestGapGauge, GpuBusyGauge, GpuIdleGauge;
GaugeMaker BandwidthGauge, BandwidthUtilizationGauge, FlopRateGauge, FlopUtilizationGauge;
GaugeMaker SampledGauge, CountedGauge;

}  // namespace gpuprof::impl
