#include "lib/expect/vocabulary.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

using Argument = SubjectSpec::Argument;
constexpr unsigned kOnGpu = kHasTime | kHasDevice | kHasStream;

constexpr SubjectSpec kSubjects[] = {
    {Subject::kKernels, "Kernels", Argument::kGlob, Kind::kKernel, Bit(Source::kKernels),
     kOnGpu | kIsKernel},
    {Subject::kCopies, "Copies", Argument::kDirection, Kind::kCopy, Bit(Source::kCopies),
     kOnGpu | kHasBytes},
    {Subject::kMemsets, "Memsets", Argument::kNothing, Kind::kMemset, Bit(Source::kMemsets),
     kOnGpu | kHasBytes},
    {Subject::kApiCalls, "ApiCalls", Argument::kGlob, Kind::kCall, Bit(Source::kApiCalls),
     kHasTime},
    {Subject::kSyncs, "Syncs", Argument::kNothing, Kind::kCall, Bit(Source::kApiCalls), kHasTime},
    {Subject::kAllocations, "Allocations", Argument::kNothing, Kind::kAllocation,
     Bit(Source::kAllocations), kHasBytes | kHasDevice | kHasMemory | kIsAllocation},
    {Subject::kMigrations, "Migrations", Argument::kDirection, Kind::kUm, kMigrations,
     kHasBytes | kHasTime | kHasDevice | kHasMemory},
    {Subject::kCpuPageFaults, "CpuPageFaults", Argument::kNothing, Kind::kUm,
     Bit(Source::kUmCpuFaults), kHasMemory},
    {Subject::kGpuPageFaults, "GpuPageFaults", Argument::kNothing, Kind::kUm,
     Bit(Source::kUmGpuFaults), kHasTime | kHasDevice | kHasMemory},
    {Subject::kRanges, "Ranges", Argument::kGlob, Kind::kRange, kRangeSources, kHasTime},
    {Subject::kTiming, "", Argument::kNothing, Kind::kKernel, kGpuWork, kIsTiming},
};

constexpr QuantitySpec kQuantities[] = {
    {Quantity::kCount, "Count", Dimension::kCount, 0},
    {Quantity::kBytes, "Bytes", Dimension::kBytes, kHasBytes},
    {Quantity::kTotalTime, "TotalTime", Dimension::kTime, kHasTime},
    {Quantity::kMedianTime, "MedianTime", Dimension::kTime, kHasTime},
    {Quantity::kMaxTime, "MaxTime", Dimension::kTime, kHasTime},
    {Quantity::kBusyTime, "BusyTime", Dimension::kTime, kHasTime},
    {Quantity::kPeakMemory, "PeakMemory", Dimension::kBytes, kIsAllocation},
    {Quantity::kRegisters, "Registers", Dimension::kCount, kIsKernel},
    {Quantity::kOccupancy, "Occupancy", Dimension::kFraction, kIsKernel},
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

std::string Literal(const std::string& text) {
  return absl::StrCat("\"", absl::StrReplaceAll(Printable(text), {{"\"", "\\\""}}), "\"");
}

std::string Number(double value) {
  return value == std::floor(value) ? absl::StrFormat("%.0f", value) : absl::StrCat(value);
}

// In the largest unit that leaves it whole.
std::string BoundText(double value, Dimension dimension) {
  using Units = std::initializer_list<std::pair<double, const char*>>;
  const auto in = [&](Units units, const char* least) {
    for (const auto& [size, suffix] : units) {
      if (value != 0 && std::fmod(value, size) == 0) return Number(value / size) + suffix;
    }
    return Number(value) + least;
  };
  if (dimension == Dimension::kBytes)
    return in({{0x1p30, "_GiB"}, {0x1p20, "_MiB"}, {0x1p10, "_KiB"}}, "");
  return dimension == Dimension::kTime ? in({{1e9, "s"}, {1e6, "ms"}, {1e3, "us"}}, "ns")
                                       : Number(value);
}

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

Status Validate(const Query& query) {
  const SubjectSpec& subject = SpecOf(query.subject);
  const auto lacks = [&](unsigned needs) { return (subject.properties & needs) != needs; };
  const auto mistake = [&](const std::string& what, const std::string& remedy) {
    return Status(StatusCode::kInvalidArgument, absl::StrCat(subject.word, "() has no ", what, "."),
                  remedy);
  };
  if (lacks(SpecOf(query.quantity).needs)) {
    std::string others;
    for (const QuantitySpec& quantity : kQuantities) {
      if (!lacks(quantity.needs))
        absl::StrAppend(&others, others.empty() ? "" : ", ", quantity.word, "()");
    }
    return mistake(absl::StrCat(SpecOf(query.quantity).word, "()"), "It has " + others + ".");
  }
  if (query.criteria.memory && lacks(kHasMemory))
    return mistake("Of()",
                   "Only allocations, migrations and faults are recorded with their addresses.");
  if (query.criteria.device && lacks(kHasDevice))
    return mistake("OnDevice()", "It happens on the host.");
  if (query.criteria.stream && lacks(kHasStream))
    return mistake("OnStream()", "Only kernels, copies and memsets have a stream.");
  const bool migratable =
      query.direction >= Direction::kHostToDevice && query.direction <= Direction::kDeviceToDevice;
  if (query.subject == Subject::kMigrations && query.direction && !migratable)
    return mistake("such direction", "Give kHostToDevice, kDeviceToHost or kDeviceToDevice.");
  return {};
}

std::string TextOf(const Query& query) {
  std::string text;
  if (query.subject != Subject::kTiming)
    absl::StrAppend(&text, SpecOf(query.subject).word, "(",
                    query.name.value_or("*") == "*" ? "" : Literal(*query.name));
  for (const DirectionSpec& spec : kDirections)
    text += spec.direction == query.direction ? spec.word : "";
  if (!text.empty()) text += ").";
  for (const std::string& glob : query.criteria.in)
    absl::StrAppend(&text, "In(", Literal(glob), ").");
  for (const std::string& glob : query.criteria.during)
    absl::StrAppend(&text, "During(", Literal(glob), ").");
  if (query.each) absl::StrAppend(&text, "Each(", Literal(*query.each), ").");
  if (query.criteria.memory) absl::StrAppend(&text, "Of(", Literal(*query.criteria.memory), ").");
  if (query.criteria.device) absl::StrAppend(&text, "OnDevice(", *query.criteria.device, ").");
  if (query.criteria.stream) absl::StrAppend(&text, "OnStream(", *query.criteria.stream, ").");
  return absl::StrCat(text, SpecOf(query.quantity).word, "()");
}

std::string TextOf(const Claim& claim) {
  if (claim.operands.empty())
    return absl::StrCat(TextOf(claim.query), " ", WordOf(claim.relation), " ",
                        BoundText(claim.bound, SpecOf(claim.query.quantity).dimension));
  if (claim.relation == Relation::kNot) return absl::StrCat("!(", TextOf(claim.operands[0]), ")");
  std::string text;
  for (const Claim& operand : claim.operands) {
    const bool bracket = operand.operands.size() > 1 && operand.relation != claim.relation;
    if (!text.empty()) absl::StrAppend(&text, " ", WordOf(claim.relation), " ");
    absl::StrAppend(&text, bracket ? "(" : "", TextOf(operand), bracket ? ")" : "");
  }
  return text;
}

std::string ValueText(double value, Dimension dimension) {
  if (dimension == Dimension::kFraction) return absl::StrFormat("%.4g", value);
  std::string exact = WithCommas(std::llround(std::min(value, 9e18)));
  if (dimension == Dimension::kCount) return exact;
  if (dimension == Dimension::kBytes)
    return value < 1024 ? exact + " bytes"
                        : absl::StrCat(exact, " bytes (", HumanBytes(value), ")");
  return value < 1000 ? exact + " ns" : absl::StrCat(exact, " ns (", HumanTime(value), ")");
}

}  // namespace gpuprof::impl
