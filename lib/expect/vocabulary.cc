#include "lib/expect/vocabulary.h"

#include <array>
#include <cstddef>
#include <iterator>

namespace gpuprof::impl {
namespace {

using Argument = SubjectSpec::Argument;
using Takes = QuantitySpec::Argument;
constexpr unsigned kOnGpu = kHasTime | kHasDevice | kHasStream;

constexpr SubjectSpec kSubjects[] = {
    {Subject::kKernels, "Kernels", Argument::kGlob, Kind::kKernel, Bit(Source::kKernels),
     kOnGpu | kIsKernel | kHasCounters},
    {Subject::kCopies, "Copies", Argument::kDirection, Kind::kCopy, Bit(Source::kCopies),
     kOnGpu | kHasBytes | kHasRate},
    {Subject::kMemsets, "Memsets", Argument::kNothing, Kind::kMemset, Bit(Source::kMemsets),
     kOnGpu | kHasBytes | kHasRate},
    {Subject::kApiCalls, "ApiCalls", Argument::kGlob, Kind::kCall, Bit(Source::kApiCalls),
     kHasTime},
    {Subject::kSyncs, "Syncs", Argument::kNothing, Kind::kCall, Bit(Source::kApiCalls), kHasTime},
    {Subject::kAllocations, "Allocations", Argument::kNothing, Kind::kAllocation,
     Bit(Source::kAllocations), kHasBytes | kHasDevice | kHasMemory | kIsAllocation},
    {Subject::kMigrations, "Migrations", Argument::kDirection, Kind::kUm, kMigrations,
     kHasBytes | kHasTime | kHasDevice | kHasMemory | kHasRate},
    {Subject::kCpuPageFaults, "CpuPageFaults", Argument::kNothing, Kind::kUm,
     Bit(Source::kUmCpuFaults), kHasMemory},
    {Subject::kGpuPageFaults, "GpuPageFaults", Argument::kNothing, Kind::kUm,
     Bit(Source::kUmGpuFaults), kHasTime | kHasDevice | kHasMemory},
    {Subject::kRanges, "Ranges", Argument::kGlob, Kind::kRange, kRangeSources,
     kHasTime | kIsRange | kHasRate | kHasCounters},
    // It has no records, and each kind of finding has sources of its own.
    {Subject::kFindings, "Findings", Argument::kGlob, Kind::kKernel, 0, kHasDevice | kHasStream},
    {Subject::kTiming, "", Argument::kNothing, Kind::kKernel, kGpuWork, kIsTiming},
};

constexpr unsigned kCounted = kIsRange | kHasCounters;

constexpr QuantitySpec kQuantities[] = {
    {Quantity::kCount, "Count", Dimension::kCount, 0, CountGauge},
    {Quantity::kBytes, "Bytes", Dimension::kBytes, kHasBytes, BytesGauge},
    {Quantity::kTotalTime, "TotalTime", Dimension::kTime, kHasTime, TotalTimeGauge},
    {Quantity::kMedianTime, "MedianTime", Dimension::kTime, kHasTime, MedianTimeGauge},
    {Quantity::kMaxTime, "MaxTime", Dimension::kTime, kHasTime, MaxTimeGauge},
    {Quantity::kBusyTime, "BusyTime", Dimension::kTime, kHasTime, BusyTimeGauge},
    {Quantity::kPeakMemory, "PeakMemory", Dimension::kBytes, kIsAllocation, PeakMemoryGauge},
    {Quantity::kRegisters, "Registers", Dimension::kCount, kIsKernel, RegistersGauge},
    {Quantity::kOccupancy, "Occupancy", Dimension::kFraction, kIsKernel, OccupancyGauge},
    {Quantity::kPercentileTime, "PercentileTime", Dimension::kTime, kHasTime, PercentileTimeGauge,
     0, Takes::kNumber},
    {Quantity::kLongestGap, "LongestGap", Dimension::kTime, kHasTime, LongestGapGauge},
    {Quantity::kOverlap, "OverlapWith", Dimension::kFraction, kHasTime, OverlapGauge, 0,
     Takes::kRecords},
    {Quantity::kGpuBusy, "GpuBusy", Dimension::kFraction, kIsRange, GpuBusyGauge},
    {Quantity::kBlocks, "Blocks", Dimension::kCount, kIsKernel, BlocksGauge},
    {Quantity::kThreads, "Threads", Dimension::kCount, kIsKernel, ThreadsGauge},
    {Quantity::kWaves, "Waves", Dimension::kNumber, kIsKernel, WavesGauge},
    {Quantity::kSharedMemory, "SharedMemory", Dimension::kBytes, kIsKernel, SharedMemoryGauge},
    {Quantity::kLocalMemory, "LocalMemory", Dimension::kBytes, kIsKernel, LocalMemoryGauge},
    {Quantity::kBandwidth, "Bandwidth", Dimension::kByteRate, kHasRate, BandwidthGauge},
    {Quantity::kBandwidthUtilization, "BandwidthUtilization", Dimension::kNumber, kIsRange,
     BandwidthUtilizationGauge},
    {Quantity::kFlopRate, "FlopRate", Dimension::kFlopRate, kIsRange, FlopRateGauge},
    {Quantity::kFlopUtilization, "FlopUtilization", Dimension::kNumber, kIsRange,
     FlopUtilizationGauge},
    {Quantity::kDramRead, "DramRead", Dimension::kBytes, kHasCounters, SampledGauge},
    {Quantity::kDramWritten, "DramWritten", Dimension::kBytes, kHasCounters, SampledGauge},
    {Quantity::kDramUtilization, "DramUtilization", Dimension::kFraction, kHasCounters,
     SampledGauge},
    {Quantity::kAchievedOccupancy, "AchievedOccupancy", Dimension::kFraction, kHasCounters,
     SampledGauge},
    {Quantity::kTensorUtilization, "TensorUtilization", Dimension::kFraction, kHasCounters,
     SampledGauge},
    {Quantity::kInstructions, "Instructions", Dimension::kCount, kHasCounters, SampledGauge},
    {Quantity::kSectorsPerRequest, "SectorsPerRequest", Dimension::kNumber, kCounted, CountedGauge},
    {Quantity::kBankConflicts, "BankConflicts", Dimension::kCount, kCounted, CountedGauge},
    {Quantity::kLocalMemoryTraffic, "LocalMemoryTraffic", Dimension::kBytes, kCounted,
     CountedGauge},
    {Quantity::kFlops, "Flops", Dimension::kCount, kCounted, CountedGauge},
    {Quantity::kCounter, "Counter", Dimension::kNumber, kCounted, CountedGauge, 0, Takes::kText},
    {Quantity::kGpuTime, "GpuTime", Dimension::kTime, kIsTiming},
    {Quantity::kTimeRatio, "TimeRatio", Dimension::kFraction, kIsTiming},
    {Quantity::kGpuSpan, "GpuSpan", Dimension::kTime, kIsTiming},
    {Quantity::kGpuSpanRatio, "GpuSpanRatio", Dimension::kFraction, kIsTiming},
    {Quantity::kWallTime, "WallTime", Dimension::kTime, kIsTiming},
    {Quantity::kWallTimeRatio, "WallTimeRatio", Dimension::kFraction, kIsTiming},
};

constexpr DirectionSpec kDirections[] = {{Direction::kHostToDevice, "kHostToDevice"},
                                         {Direction::kDeviceToHost, "kDeviceToHost"},
                                         {Direction::kDeviceToDevice, "kDeviceToDevice"},
                                         {Direction::kHostToHost, "kHostToHost"},
                                         {Direction::kPeerToPeer, "kPeerToPeer"}};

constexpr bool QuantitiesAreInOrder() {
  for (std::size_t i = 0; i < std::size(kQuantities); ++i) {
    if (static_cast<std::size_t>(kQuantities[i].quantity) != i) return false;
  }
  return true;
}
static_assert(QuantitiesAreInOrder(), "rows go in the order of their enumerators");

}  // namespace

absl::Span<const SubjectSpec> Subjects() { return kSubjects; }
absl::Span<const QuantitySpec> Quantities() { return kQuantities; }
absl::Span<const DirectionSpec> Directions() { return kDirections; }
const SubjectSpec& SpecOf(Subject subject) { return kSubjects[static_cast<std::size_t>(subject)]; }
const QuantitySpec& SpecOf(Quantity quantity) {
  return kQuantities[static_cast<std::size_t>(quantity)];
}
const char* WordOf(Relation relation) {
  return std::array{
      "==", "!=", "<", "<=", ">", ">=", "!", "&&", "||"}[static_cast<std::size_t>(relation)];
}

Dimension DimensionOf(const Query& query) {
  return query.divisor.empty() ? SpecOf(query.quantity).dimension : Dimension::kNumber;
}

bool MeasuresWorkOfRanges(const Query& query) {
  switch (query.quantity) {
    case Quantity::kLongestGap:
    case Quantity::kGpuBusy:
    case Quantity::kBandwidth:
    case Quantity::kBandwidthUtilization:
    case Quantity::kFlopRate:
    case Quantity::kFlopUtilization:
    case Quantity::kDramRead:
    case Quantity::kDramWritten:
    case Quantity::kDramUtilization:
    case Quantity::kAchievedOccupancy:
    case Quantity::kTensorUtilization:
    case Quantity::kInstructions:
      return query.subject == Subject::kRanges;
    default:
      return false;
  }
}

}  // namespace gpuprof::impl
