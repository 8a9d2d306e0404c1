// Metrics, their units, and the expectations made by comparing them. expect.h builds metrics.
#pragma once

#include <gpuprof/coverage.h>
#include <gpuprof/filter.h>
#include <gpuprof/records.h>
#include <gpuprof/trace.h>

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace gpuprof {

// A size. Integers convert to it, and it converts to nothing.
class ByteCount {
 public:
  constexpr ByteCount() = default;
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  constexpr ByteCount(T bytes) : bytes_(static_cast<std::int64_t>(bytes)) {}
  [[nodiscard]] constexpr std::int64_t count() const { return bytes_; }

  friend constexpr bool operator==(ByteCount a, ByteCount b) { return a.bytes_ == b.bytes_; }
  friend constexpr bool operator!=(ByteCount a, ByteCount b) { return a.bytes_ != b.bytes_; }

 private:
  std::int64_t bytes_ = 0;
};

namespace internal {

enum class Subject {
  kKernels,
  kCopies,
  kMemsets,
  kApiCalls,
  kSyncs,
  kAllocations,
  kMigrations,
  kCpuPageFaults,
  kGpuPageFaults,
  kRanges,
  kFindings,
  kTiming
};
enum class Quantity {
  kCount,
  kBytes,
  kTotalTime,
  kMedianTime,
  kMaxTime,
  kBusyTime,
  kPeakMemory,
  kRegisters,
  kOccupancy,
  kPercentileTime,
  kLongestGap,
  kOverlap,
  kGpuBusy,
  kBlocks,
  kThreads,
  kWaves,
  kSharedMemory,
  kLocalMemory,
  kBandwidth,
  kBandwidthUtilization,
  kFlopRate,
  kFlopUtilization,
  kDramRead,
  kDramWritten,
  kDramUtilization,
  kAchievedOccupancy,
  kTensorUtilization,
  kInstructions,
  kSectorsPerRequest,
  kBankConflicts,
  kLocalMemoryTraffic,
  kFlops,
  kCounter,
  kGpuTime,
  kTimeRatio,
  kGpuSpan,
  kGpuSpanRatio,
  kWallTime,
  kWallTimeRatio
};
enum class Relation {
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kNot,
  kAnd,
  kOr
};

struct Query {
  Subject subject = Subject::kKernels;
  Quantity quantity = Quantity::kCount;
  std::optional<std::string> name;
  std::optional<Direction> direction;
  std::optional<std::string> each;
  Criteria criteria;
  bool each_by_time = false;  // `each` comes from EachDuring
  bool unfreed = false;
  bool failed = false;
  // The measure's argument, for those that take one.
  double number = 0;
  std::string text{};
  std::vector<Query> records{};
  // What it is divided by, if it is a ratio.
  std::vector<Query> divisor{};
};

// A comparison of `query` with `bound`, or a logical operator over `operands`.
struct Claim {
  Relation relation = Relation::kEqual;
  Query query;
  double bound = 0;
  std::vector<Claim> operands;
};

// What each type of metric may be compared with, as a number in the metric's base unit.
template <class T>
struct Bound {};
template <>
struct Bound<std::int64_t> {
  template <class U, std::enable_if_t<std::is_integral_v<U>, int> = 0>
  static double Of(U count) {
    return static_cast<double>(count);
  }
};
template <>
struct Bound<double> {
  static double Of(double fraction) { return fraction; }
};
template <>
struct Bound<ByteCount> {
  static double Of(ByteCount size) { return static_cast<double>(size.count()); }
};
template <>
struct Bound<std::chrono::nanoseconds> {
  static double Of(std::chrono::duration<double, std::nano> time) { return time.count(); }
};

}  // namespace internal

// A claim about a trace. Under !, && and ||, what is inconclusive stays so unless the other operand
// decides the matter.
class Expectation {
 public:
  // What a failed Result holds. No trace decides it.
  Expectation() { data_.bound = std::numeric_limits<double>::quiet_NaN(); }

  Expectation operator!() const { return Join(internal::Relation::kNot, {data_}); }
  Expectation operator&&(const Expectation& other) const {
    return Join(internal::Relation::kAnd, {data_, other.data_});
  }
  Expectation operator||(const Expectation& other) const {
    return Join(internal::Relation::kOr, {data_, other.data_});
  }

 private:
  friend struct internal::Access;
  explicit Expectation(internal::Claim claim) : data_(std::move(claim)) {}
  static Expectation Join(internal::Relation relation, std::vector<internal::Claim> operands) {
    return Expectation({relation, {}, 0, std::move(operands)});
  }

  internal::Claim data_;
};

// Something to measure. T is std::int64_t, ByteCount, std::chrono::nanoseconds or double, and only
// a bound of the same kind compiles. The metric goes on the left.
template <class T>
class Metric {
  template <class U>
  using IfBound = decltype(internal::Bound<T>::Of(std::declval<U>()), std::declval<Expectation>());
  template <class U>
  using Compared = std::remove_reference_t<IfBound<U>>;
  using Relation = internal::Relation;

 public:
  // clang-format off
  template <class U> Compared<U> operator==(U bound) const { return Is(Relation::kEqual, bound); }
  template <class U> Compared<U> operator!=(U bound) const { return Is(Relation::kNotEqual, bound); }
  template <class U> Compared<U> operator<(U bound) const { return Is(Relation::kLess, bound); }
  template <class U> Compared<U> operator<=(U bound) const { return Is(Relation::kLessEqual, bound); }
  template <class U> Compared<U> operator>(U bound) const { return Is(Relation::kGreater, bound); }
  template <class U> Compared<U> operator>=(U bound) const { return Is(Relation::kGreaterEqual, bound); }
  // clang-format on

  // The ratio of two metrics, in counts, bytes and nanoseconds. With Each, instance by instance.
  template <class U>
  Metric<double> operator/(const Metric<U>& divisor) const {
    internal::Query ratio = data_;
    ratio.divisor.push_back(internal::Access::Data(divisor));
    return internal::Access::Make<Metric<double>>(std::move(ratio));
  }

 private:
  friend struct internal::Access;
  explicit Metric(internal::Query query) : data_(std::move(query)) {}
  template <class U>
  [[nodiscard]] Expectation Is(Relation relation, U bound) const {
    return internal::Access::Make<Expectation>(
        internal::Claim{relation, data_, internal::Bound<T>::Of(bound), {}});
  }

  internal::Query data_;
};

// A value that comes only with its coverage.
template <class T>
struct Measured {
  std::optional<T> value;     // present when the data decides it
  std::optional<T> at_least;  // present when the data gives a lower bound, exact or not
  CoverageState state = CoverageState::kUnavailable;
  std::string note;  // why `value` is absent
};

}  // namespace gpuprof
