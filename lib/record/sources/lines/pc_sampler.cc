#include "lib/record/sources/lines/pc_sampler.h"

#include <algorithm>
#include <array>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// Each SM is sampled once in 2^kPeriodExponent cycles. On an H100, CUPTI's thread only just keeps
// up at 2^14, and once the buffer has overflowed no sample ever comes again.
constexpr std::uint32_t kPeriodExponent = 15;
constexpr std::size_t kHardwareBufferBytes = 256 << 20;
constexpr std::uint32_t kDecodeEveryMs = 10;
constexpr std::size_t kPcsInOnePoll = 1024;
// So that a poll ends even while samples keep coming.
constexpr int kMostPollsInARow = 256;

constexpr std::string_view kReasonPrefix = "smsp__pcsamp_warps_issue_stalled_";

}  // namespace

void PcSampler::Buffer::Reserve(std::size_t records, std::size_t reasons_each) {
  pcs.resize(records);
  reasons.resize(records * reasons_each);
  for (std::size_t i = 0; i < records; ++i) pcs[i].reasons = &reasons[i * reasons_each];
  data.size = sizeof data;
  data.collectNumPcs = records;
  data.pPcData = reinterpret_cast<CUpti_PCSamplingPCData*>(pcs.data());
}

Status PcSampler::Start() {
  CUpti_PCSamplingEnableParams enable{CUpti_PCSamplingEnableParamsSize, nullptr, context_};
  Status status = Call("cuptiPCSamplingEnable", enable);
  if (status.ok()) status = LearnReasons();
  return status.ok() ? Configure() : status;
}

Status PcSampler::LearnReasons() {
  CUpti_PCSamplingGetNumStallReasonsParams count{CUpti_PCSamplingGetNumStallReasonsParamsSize,
                                                 nullptr, context_, &reasons_offered_};
  if (Status counted = Call("cuptiPCSamplingGetNumStallReasons", count); !counted.ok())
    return counted;
  std::vector<std::uint32_t> indexes(reasons_offered_);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(reasons_offered_);
  std::vector<char*> names;
  names.reserve(texts.size());
  for (auto& text : texts) names.push_back(text.data());
  CUpti_PCSamplingGetStallReasonsParams list{CUpti_PCSamplingGetStallReasonsParamsSize,
                                             nullptr,
                                             context_,
                                             reasons_offered_,
                                             indexes.data(),
                                             names.data()};
  if (Status listed = Call("cuptiPCSamplingGetStallReasons", list); !listed.ok()) return listed;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string_view name = names[i];
    // The others are totals, and subsets of these, which would count samples twice.
    if (StartsWith(name, kReasonPrefix) && !Contains(name, "_not_issued"))
      reasons_.emplace(indexes[i], name.substr(kReasonPrefix.size()));
  }
  if (!reasons_.empty()) return {};
  return {StatusCode::kUnsupported, "CUPTI offers no stall reason that gpuprof knows on this GPU.",
          "Upgrade gpuprof, or name another CUPTI in GPUPROF_CUPTI."};
}

// With no control over start and stop, this begins the sampling.
Status PcSampler::Configure() {
  configured_.Reserve(kPcsInOnePoll, reasons_offered_);
  polled_.Reserve(kPcsInOnePoll, reasons_offered_);
  std::vector<std::uint32_t> indexes;
  indexes.reserve(reasons_.size());
  for (const auto& [index, name] : reasons_) indexes.push_back(index);

  std::vector<CUpti_PCSamplingConfigurationInfo> attributes;
  const auto add = [&](CUpti_PCSamplingConfigurationAttributeType type) -> auto& {
    attributes.emplace_back().attributeType = type;
    return attributes.back().attributeData;
  };
  add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE).collectionModeData = {
      CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS};
  add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON).stallReasonData = {indexes.size(),
                                                                                 indexes.data()};
  add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER).samplingDataBufferData = {
      &configured_.data};
  add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL)
      .enableStartStopControlData = {0};
  add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD).samplingPeriodData = {
      kPeriodExponent};
  add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE).hardwareBufferSizeData = {
      kHardwareBufferBytes};
  add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN)
      .workerThreadPeriodicSleepSpanData = {kDecodeEveryMs};
  CUpti_PCSamplingConfigurationInfoParams configure{CUpti_PCSamplingConfigurationInfoParamsSize,
                                                    nullptr, context_, attributes.size(),
                                                    attributes.data()};
  constexpr char kFunction[] = "cuptiPCSamplingSetConfigurationAttribute";
  Status status = Call("cuptiPCSamplingSetConfigurationAttribute", configure);
  for (const CUpti_PCSamplingConfigurationInfo& attribute : attributes) {
    if (status.ok()) status = perf_->Check(attribute.attributeStatus, kFunction);
  }
  return status;
}

Status PcSampler::Collect(const OnStall& on_stall, SampleTotals& totals) {
  CUpti_PCSamplingData& data = polled_.data;
  for (int poll = 0; poll < kMostPollsInARow; ++poll) {
    data.totalSamples = data.droppedSamples = data.nonUsrKernelsTotalSamples = 0;
    data.totalNumPcs = data.remainingNumPcs = data.hardwareBufferFull = 0;
    CUpti_PCSamplingGetDataParams get{CUpti_PCSamplingGetDataParamsSize, nullptr, context_, &data};
    Status got = Call("cuptiPCSamplingGetData", get);
    if (data.hardwareBufferFull != 0) {
      totals.overflowed = true;
    } else if (!got.ok()) {
      return got;
    }
    totals.all += data.totalSamples;
    totals.dropped += data.droppedSamples;
    totals.unplaced += data.nonUsrKernelsTotalSamples;
    const std::size_t pcs = std::min(+data.totalNumPcs, polled_.pcs.size());
    for (std::size_t i = 0; i < pcs; ++i) {
      const PcRecord& pc = polled_.pcs[i];
      for (std::size_t j = 0; j < std::min(pc.reason_count, reasons_offered_); ++j) {
        const auto reason = reasons_.find(+pc.reasons[j].pcSamplingStallReasonIndex);
        if (reason != reasons_.end()) on_stall(pc, reason->second, pc.reasons[j].samples);
      }
    }
    if (data.remainingNumPcs == 0) break;
  }
  return {};
}

}  // namespace gpuprof::impl
