// CUPTI's PC sampling. A cubin is text, "[.debug_line ]FILE", and a program counter is its line.

#include <cupti_pcsampling.h>

#include <cstdio>
#include <deque>
#include <functional>
#include <iterator>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

#include "lib/record/sources/lines/pc_record.h"
#include "tests/standin/counters.h"
#include "tests/standin/perf.h"
#include "tests/standin/state.h"

namespace standin {
namespace {

constexpr std::string_view kLineTable = ".debug_line ";
constexpr std::int64_t kDecodingNs = 20'000'000;
// As on an H100, a total comes first, and each reason has a subset after it.
constexpr const char* kSampledReasons[] = {"long_scoreboard", "barrier", "selected"};
constexpr std::size_t kReasonCount = 1 + 2 * std::size(kSampledReasons);

struct Taken {
  Stall stall;
  std::uint64_t crc;
  std::int64_t ready_steady_ns;
};

struct PcSampling {
  std::mutex mutex;
  std::set<CUcontext> contexts;
  std::deque<Taken> taken;
  std::uint64_t unplaced = 0;
  bool overflowed = false;
};

PcSampling& ThePcSampling() {
  static auto* const sampling = new PcSampling;
  return *sampling;
}

std::uint64_t CrcOf(std::string_view cubin) { return std::hash<std::string_view>()(cubin); }

void FillRecord(const Taken& taken, gpuprof::impl::PcRecord& pc) {
  std::uint32_t index = 1;
  while (std::string_view(kSampledReasons[index / 2]) != taken.stall.reason) index += 2;
  pc.cubin_crc = taken.crc;
  pc.offset = taken.stall.line;
  pc.function = taken.stall.function;
  pc.function_index = static_cast<std::uint32_t>(CrcOf(pc.function));
  pc.reason_count = 0;
  for (const std::uint32_t reason : {0U, index, index + 1})
    pc.reasons[pc.reason_count++] = {reason, taken.stall.samples};
}

}  // namespace

void LaunchAndStall(const Stall& stall) {
  Launch({stall.function});
  const std::string cubin = *stall.file == '\0' ? "" : std::string(kLineTable) + stall.file;
  CUpti_ModuleResourceData module{static_cast<std::uint32_t>(CrcOf(cubin)), cubin.size(),
                                  cubin.data()};
  NotifyResource(CUPTI_CBID_RESOURCE_MODULE_PROFILED, &module);
  const std::lock_guard lock(ThePcSampling().mutex);
  if (ThePcSampling().contexts.count(reinterpret_cast<CUcontext>(CurrentContextId())) != 0)
    ThePcSampling().taken.push_back({stall, CrcOf(cubin), SteadyNs() + kDecodingNs});
}

void OverflowStallSamples() {
  const std::lock_guard lock(ThePcSampling().mutex);
  ThePcSampling().overflowed = true;
}

void AddUnplacedSamples(std::uint32_t samples) {
  const std::lock_guard lock(ThePcSampling().mutex);
  ThePcSampling().unplaced += samples;
}

}  // namespace standin

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams*) {
  if (!standin::Enabled(standin::kKernelKind)) return CUPTI_ERROR_NOT_COMPATIBLE;
  return static_cast<CUptiResult>(standin::Enter(__func__));
}
// On a GPU these two can hang, so tests count their calls.
CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams*) {
  return static_cast<CUptiResult>(standin::Enter(__func__));
}
CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams*) {
  return static_cast<CUptiResult>(standin::Enter(__func__));
}
CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* params) {
  *params->numStallReasons = standin::kReasonCount;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* params) {
  std::snprintf(params->stallReasons[0], CUPTI_STALL_REASON_STRING_SIZE,
                "smsp__pcsamp_sample_count");
  params->stallReasonIndex[0] = 0;
  for (std::uint32_t i = 1; i < standin::kReasonCount; ++i) {
    params->stallReasonIndex[i] = i;
    std::snprintf(params->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE,
                  "smsp__pcsamp_warps_issue_stalled_%s%s", standin::kSampledReasons[(i - 1) / 2],
                  i % 2 == 0 ? "_not_issued" : "");
  }
  return CUPTI_SUCCESS;
}
CUptiResult cuptiPCSamplingSetConfigurationAttribute(
    CUpti_PCSamplingConfigurationInfoParams* params) {
  if (const int fault = standin::Enter(__func__)) return static_cast<CUptiResult>(fault);
  // A busy GPU gives no error here, and kernels then go unrecorded.
  if (!standin::TakeCounters(0, &standin::ThePcSampling())) standin::LoseKernels(true);
  const std::lock_guard lock(standin::ThePcSampling().mutex);
  standin::ThePcSampling().contexts.insert(params->ctx);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* params) {
  if (const int fault = standin::Enter(__func__)) return static_cast<CUptiResult>(fault);
  standin::PcSampling& sampling = standin::ThePcSampling();
  const std::lock_guard lock(sampling.mutex);
  auto& data = *static_cast<CUpti_PCSamplingData*>(params->pcSamplingData);
  data.hardwareBufferFull = sampling.overflowed ? 1 : 0;
  if (sampling.overflowed) return CUPTI_ERROR_OUT_OF_MEMORY;
  data.totalSamples = data.nonUsrKernelsTotalSamples = std::exchange(sampling.unplaced, 0);
  data.totalNumPcs = data.remainingNumPcs = 0;
  const auto ready = [&] {
    return !sampling.taken.empty() && sampling.taken.front().ready_steady_ns <= standin::SteadyNs();
  };
  for (; ready() && data.totalNumPcs < data.collectNumPcs; sampling.taken.pop_front()) {
    auto* pcs = reinterpret_cast<gpuprof::impl::PcRecord*>(data.pPcData);
    standin::FillRecord(sampling.taken.front(), pcs[data.totalNumPcs++]);
    data.totalSamples += sampling.taken.front().stall.samples;
  }
  if (ready()) data.remainingNumPcs = sampling.taken.size();
  return CUPTI_SUCCESS;
}
CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* params) {
  params->cubinCrc = standin::CrcOf({static_cast<const char*>(params->cubin), params->cubinSize});
  return CUPTI_SUCCESS;
}
CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams* params) {
  const std::string cubin(static_cast<const char*>(params->cubin), params->cubinSize);
  const std::string path = cubin.substr(standin::kLineTable.size());
  const std::size_t slash = path.rfind('/');
  params->dirName = strdup(path.substr(0, slash == std::string::npos ? 0 : slash).c_str());
  params->fileName = strdup(path.substr(slash + 1).c_str());
  params->lineNumber = static_cast<std::uint32_t>(params->pcOffset);
  return CUPTI_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
