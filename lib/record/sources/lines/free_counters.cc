#include "lib/record/sources/lines/free_counters.h"

#include <chrono>
#include <string>
#include <utility>

#include "lib/record/sources/metrics/device_sampler.h"

namespace gpuprof::impl {

Status CheckCountersAreFree(const std::shared_ptr<const PerfLibrary>& perf,
                            const CuptiLibrary& cupti, CUcontext context) {
  DeviceInfo device;
  if (cupti.GetDeviceId(context, &device.id) != CUPTI_SUCCESS) return {};
  const Result<std::string> chip = perf->ChipName(device.id);
  Result<SamplingPlan> plan = chip.ok() ? PlanSampling(perf, *chip) : chip.status();
  if (!plan.ok()) return {};
  DeviceSampler sampler(perf, *std::move(plan), device, {std::chrono::milliseconds(1)});
  Status opened = sampler.Open();
  sampler.Close();
  return opened.code() == StatusCode::kBusy ? opened : Status();
}

}  // namespace gpuprof::impl
