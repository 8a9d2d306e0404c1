// What follows from the counters of one or more ranges. docs/counters.md defines each measure.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/analyze/range_counters.h"

namespace gpuprof::impl {

// Each value is absent if any of the ranges lacks a counter that it needs, or if it would divide
// by 0.
class CounterTotals {
 public:
  using Value = std::optional<double>;

  // Ranges that do not overlap. They must outlive this.
  void Add(const CountedRange& range) { ranges_.push_back(&range); }
  [[nodiscard]] const std::vector<const CountedRange*>& ranges() const { return ranges_; }

  [[nodiscard]] Value Sum(std::string_view metric) const;
  [[nodiscard]] Value Sum(std::string_view metric, std::string_view other) const;
  [[nodiscard]] Value Ratio(std::string_view dividend, std::string_view divisor) const;

  // From the traced call.
  [[nodiscard]] Value BusyNs() const;
  [[nodiscard]] Value DramBytes() const;
  [[nodiscard]] Value DramUtilization() const;
  // The higher of the global loads' and the global stores'.
  [[nodiscard]] Value SectorsPerRequest() const;
  [[nodiscard]] Value BankConflicts() const;
  [[nodiscard]] Value LocalMemoryBytes() const;
  [[nodiscard]] Value AchievedOccupancy() const;
  [[nodiscard]] Value TensorUtilization() const;

  struct FlopCount {
    double sure = 0;  // in single and double precision, and on the tensor cores
    // In half precision on the other cores, unless compilers' own uses of it explain them.
    double maybe = 0;
  };
  [[nodiscard]] std::optional<FlopCount> Flops() const;
  // The least time that the work could take at the device's peaks.
  [[nodiscard]] Value MemoryRoofNs() const;
  [[nodiscard]] Value ComputeRoofNs() const;

 private:
  // `of` gives a Value for each range.
  template <class F>
  Value Total(F of) const;

  std::vector<const CountedRange*> ranges_;
};

// Whether a metric's values for several ranges can be added, as ratios and averages cannot.
bool AddsUp(std::string_view metric);
// Whether FLOPs were asked for.
bool HasFlops(const Model& model);

inline constexpr char kNoFlopsNote[] =
    "FLOPs are counted only on request, since kernels then run one at a time. Call "
    "SetFlops(true), or set GPUPROF_FLOPS=1.";
// For a FlopCount with a `maybe`.
inline constexpr char kHalfFlopsNote[] =
    "FLOPs in half precision outside the tensor cores cannot be counted exactly, since compilers "
    "also use those instructions to convert numbers and to load constants.";

}  // namespace gpuprof::impl
