// gpuprof declares the parameters of CUPTI's counter calls itself. They must be laid out as
// CUPTI's.

#if __has_include(<cupti_pmsampling.h>)

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_target.h>

#include <cstddef>

#include "lib/record/sources/metrics/sampling_calls.h"
#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

// A later CUPTI may add fields after the last that gpuprof knows.
#define CHECK_ENDS_AT(Ours, Theirs, last) \
  CHECK(perf_call::Ours().size == CUPTI_PROFILER_STRUCT_SIZE(CUpti_##Theirs##_Params, last))

TEST_CASE("the parameters of the counters' calls end where CUPTI's do") {
  // NOLINTBEGIN(bugprone-sizeof-expression)
  CHECK_ENDS_AT(ChipName, Device_GetChipName, pChipName);
  CHECK_ENDS_AT(HostInitialize, Profiler_Host_Initialize, pHostObject);
  CHECK_ENDS_AT(BaseMetrics, Profiler_Host_GetBaseMetrics, numMetrics);
  CHECK_ENDS_AT(SubMetrics, Profiler_Host_GetSubMetrics, ppSubMetrics);
  CHECK_ENDS_AT(AddMetrics, Profiler_Host_ConfigAddMetrics, numMetrics);
  CHECK_ENDS_AT(ConfigImage, Profiler_Host_GetConfigImage, pConfigImage);
  CHECK_ENDS_AT(Passes, Profiler_Host_GetNumOfPasses, numOfPasses);
  CHECK_ENDS_AT(Evaluate, Profiler_Host_EvaluateToGpuValues, pMetricValues);
  CHECK_ENDS_AT(RangeName, Profiler_Host_GetRangeName, pRangeName);
  CHECK_ENDS_AT(SamplingEnable, PmSampling_Enable, pPmSamplingObject);
  CHECK_ENDS_AT(SamplingSetConfig, PmSampling_SetConfig, triggerMode);
  CHECK_ENDS_AT(SamplingDataSize, PmSampling_GetCounterDataSize, counterDataSize);
  CHECK_ENDS_AT(SamplingClearData, PmSampling_CounterDataImage_Initialize, pCounterData);
  CHECK_ENDS_AT(SamplingDecode, PmSampling_DecodeData, overflow);
  CHECK_ENDS_AT(SamplingDataInfo, PmSampling_GetCounterDataInfo, numCompletedSamples);
  CHECK_ENDS_AT(SampleTimes, PmSampling_CounterData_GetSampleInfo, endTimestamp);
  // NOLINTEND(bugprone-sizeof-expression)
}

}  // namespace
}  // namespace gpuprof::impl

#endif
