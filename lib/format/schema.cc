#include "lib/format/schema.h"

#include "gpuprof.pb.h"

namespace gpuprof::impl {

static_assert(kKindCount == format::Kind_ARRAYSIZE &&
              static_cast<int>(Kind::kRange) == format::KIND_RANGE);
static_assert(kSourceCount == format::Source_ARRAYSIZE);
static_assert(static_cast<int>(UmSource(kUmGpuFault)) == format::SOURCE_UM_GPU_FAULTS);
static_assert(static_cast<int>(CoverageState::kOff) == format::Gap_State_OFF);
static_assert(static_cast<int>(Gap::Effect::kUnsure) == format::Gap_Effect_UNSURE);

std::string ProducerName() {
  return "gpuprof " + std::to_string(GPUPROF_VERSION_MAJOR) + "." +
         std::to_string(GPUPROF_VERSION_MINOR) + "." + std::to_string(GPUPROF_VERSION_PATCH);
}

void WindowInfo::Add(const Gap& gap) {
  for (Gap& known : gaps) {
    if (known.sources == gap.sources && known.state == gap.state && known.cause == gap.cause) {
      known.records += gap.records;
      return;
    }
  }
  gaps.push_back(gap);
}

}  // namespace gpuprof::impl
