// Expectations: select records, narrow them, measure them and compare.
//
//   using namespace gpuprof::expect;
//   gpuprof::Check(trace, Copies(kHostToDevice).In("step").Bytes() <= 2_MiB);
//
// Nothing passes on missing data. A partial count is a lower bound, so >= may pass on it while <=
// and == cannot. `gpuprof check` takes the same words. Globs are as in filter.h.
#pragma once

#include <gpuprof/metric.h>
#include <gpuprof/verdict.h>
#include <gpuprof/version.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gpuprof {
namespace expect {

// A selection of records. Narrowing or measuring one in a way that makes no sense for it, as in
// Kernels().Bytes(), is a mistake that the Verdict names.
class Records {
 public:
  // Launched inside a matching range, nested ranges included. A Unified Memory event that the GPU
  // caused goes with the kernel that it falls in; the others go by time.
  [[nodiscard]] Records In(std::string range_glob) const {
    Records narrowed = *this;
    narrowed.data_.criteria.AddIn(std::move(range_glob));
    return narrowed;
  }
  // Launched by any thread while a matching range was open.
  [[nodiscard]] Records During(std::string range_glob) const {
    Records narrowed = *this;
    narrowed.data_.criteria.AddDuring(std::move(range_glob));
    return narrowed;
  }
  // As In, but the bound must hold for every instance of the range.
  [[nodiscard]] Records Each(std::string range_glob) const {
    return ForEach(std::move(range_glob), false);
  }
  // As During, likewise.
  [[nodiscard]] Records EachDuring(std::string range_glob) const {
    return ForEach(std::move(range_glob), true);
  }
  // Leaves out the first instances of the range that was named last, such as a warm-up. Straight
  // after Ranges, those are its own.
  [[nodiscard]] Records Skip(std::int64_t instances) const {
    Records narrowed = *this;
    internal::Criteria& criteria = narrowed.data_.criteria;
    if (!criteria.latest_range && data_.subject == internal::Subject::kRanges)
      criteria.latest_range = data_.name;
    criteria.LatestInstances().skip = instances;
    return narrowed;
  }
  // Allocations, migrations or faults of memory with a matching NameMemory label.
  [[nodiscard]] Records Of(std::string label_glob) const {
    Records narrowed = *this;
    narrowed.data_.criteria.memory = std::move(label_glob);
    return narrowed;
  }
  [[nodiscard]] Records OnDevice(std::int64_t device) const {
    Records narrowed = *this;
    narrowed.data_.criteria.device = device;
    return narrowed;
  }
  // 0 is the default stream. A number that cuda_gpu_trace shows is that stream, and any other is
  // an id from cudaStreamGetId.
  [[nodiscard]] Records OnStream(std::int64_t stream) const {
    Records narrowed = *this;
    narrowed.data_.criteria.stream = stream;
    return narrowed;
  }
  // What one thread did or launched, by its name or the operating system's id for it.
  [[nodiscard]] Records OnThread(std::string name_glob) const {
    Records narrowed = *this;
    narrowed.data_.criteria.thread = std::move(name_glob);
    return narrowed;
  }
  [[nodiscard]] Records OnThread(std::int64_t id) const { return OnThread(std::to_string(id)); }
  // Allocations that were still held when recording ended.
  [[nodiscard]] Records Unfreed() const {
    Records narrowed = *this;
    narrowed.data_.unfreed = true;
    return narrowed;
  }
  // API calls that returned an error. "Not ready", and the error of a query, are only answers.
  [[nodiscard]] Records Failed() const {
    Records narrowed = *this;
    narrowed.data_.failed = true;
    return narrowed;
  }

  using Time = Metric<std::chrono::nanoseconds>;
  [[nodiscard]] Metric<std::int64_t> Count() const { return As<std::int64_t>(Quantity::kCount); }
  [[nodiscard]] Metric<ByteCount> Bytes() const { return As<ByteCount>(Quantity::kBytes); }
  // The sum of durations, in which overlapping work counts twice.
  [[nodiscard]] Time TotalTime() const {
    return As<std::chrono::nanoseconds>(Quantity::kTotalTime);
  }
  [[nodiscard]] Time MedianTime() const {
    return As<std::chrono::nanoseconds>(Quantity::kMedianTime);
  }
  [[nodiscard]] Time MaxTime() const { return As<std::chrono::nanoseconds>(Quantity::kMaxTime); }
  // The time in which at least one of the records was running.
  [[nodiscard]] Time BusyTime() const { return As<std::chrono::nanoseconds>(Quantity::kBusyTime); }
  // From 0 to 100, interpolated: 50 is the median.
  [[nodiscard]] Time PercentileTime(double percent) const {
    Records measured = *this;
    measured.data_.number = percent;
    return measured.As<std::chrono::nanoseconds>(Quantity::kPercentileTime);
  }
  // The longest time between the records in which none was running. For Ranges, the longest time
  // that the GPU was idle in them, as in GpuBusy.
  [[nodiscard]] Time LongestGap() const {
    return As<std::chrono::nanoseconds>(Quantity::kLongestGap);
  }
  // The share (0 to 1) of the records' time in which one of `others` was running too.
  [[nodiscard]] Metric<double> OverlapWith(const Records& others) const {
    Records measured = *this;
    measured.data_.records = {others.data_};
    return measured.As<double>(Quantity::kOverlap);
  }
  // The share (0 to 1) of the ranges' time in which the GPU ran any kernel, copy or memset. Here a
  // range lasts until the work that it launched has ended.
  [[nodiscard]] Metric<double> GpuBusy() const { return As<double>(Quantity::kGpuBusy); }
  // The most bytes that the selected allocations held at once.
  [[nodiscard]] Metric<ByteCount> PeakMemory() const {
    return As<ByteCount>(Quantity::kPeakMemory);
  }
  // The most registers per thread, and the least theoretical occupancy (0 to 1), of any kernel.
  [[nodiscard]] Metric<std::int64_t> Registers() const {
    return As<std::int64_t>(Quantity::kRegisters);
  }
  [[nodiscard]] Metric<double> Occupancy() const { return As<double>(Quantity::kOccupancy); }
  // The most shared memory per block, static and dynamic, and local memory per thread.
  [[nodiscard]] Metric<ByteCount> SharedMemory() const {
    return As<ByteCount>(Quantity::kSharedMemory);
  }
  [[nodiscard]] Metric<ByteCount> LocalMemory() const {
    return As<ByteCount>(Quantity::kLocalMemory);
  }
  // Blocks per grid, threads per block, and how many times the grid fills the device. A bound on
  // one of these must hold for every kernel.
  [[nodiscard]] Metric<std::int64_t> Blocks() const { return As<std::int64_t>(Quantity::kBlocks); }
  [[nodiscard]] Metric<std::int64_t> Threads() const {
    return As<std::int64_t>(Quantity::kThreads);
  }
  [[nodiscard]] Metric<double> Waves() const { return As<double>(Quantity::kWaves); }
  // Bytes and FLOPs per second. Copies, memsets and migrations go by their own bytes and time.
  // Ranges go by what they declared, and the busy time of the work that they launched.
  [[nodiscard]] Metric<double> Bandwidth() const { return As<double>(Quantity::kBandwidth); }
  [[nodiscard]] Metric<double> FlopRate() const { return As<double>(Quantity::kFlopRate); }
  // Those of Ranges as shares of the device's peak: that of its DRAM, and of FP32 arithmetic.
  [[nodiscard]] Metric<double> BandwidthUtilization() const {
    return As<double>(Quantity::kBandwidthUtilization);
  }
  [[nodiscard]] Metric<double> FlopUtilization() const {
    return As<double>(Quantity::kFlopUtilization);
  }

  // From the GPU's counters, for all the selected Kernels together, or all the work that the Ranges
  // launched. They need Options::SetGpuMetrics, and some slack: docs/gpu-metrics.md says how much.
  // Work that shares its samples with other work has only bounds.
  [[nodiscard]] Metric<ByteCount> DramRead() const { return As<ByteCount>(Quantity::kDramRead); }
  [[nodiscard]] Metric<ByteCount> DramWritten() const {
    return As<ByteCount>(Quantity::kDramWritten);
  }
  // Shares (0 to 1): of DRAM's peak rate, of the warps that the active SMs can hold, and of the
  // kernels' time in which the tensor cores worked.
  [[nodiscard]] Metric<double> DramUtilization() const {
    return As<double>(Quantity::kDramUtilization);
  }
  [[nodiscard]] Metric<double> AchievedOccupancy() const {
    return As<double>(Quantity::kAchievedOccupancy);
  }
  [[nodiscard]] Metric<double> TensorUtilization() const {
    return As<double>(Quantity::kTensorUtilization);
  }
  // A warp's instruction counts once. Those that tracing adds are left out.
  [[nodiscard]] Metric<std::int64_t> Instructions() const {
    return As<std::int64_t>(Quantity::kInstructions);
  }

  // These are for Ranges that ProfileCounters counted, which also have exact values of the six
  // above. docs/counters.md says how much slack each needs.

  // Of the global loads or the global stores, whichever is worse: 4 for neighbouring floats.
  [[nodiscard]] Metric<double> SectorsPerRequest() const {
    return As<double>(Quantity::kSectorsPerRequest);
  }
  [[nodiscard]] Metric<std::int64_t> BankConflicts() const {
    return As<std::int64_t>(Quantity::kBankConflicts);
  }
  [[nodiscard]] Metric<ByteCount> LocalMemoryTraffic() const {
    return As<ByteCount>(Quantity::kLocalMemoryTraffic);
  }
  // It needs Options::SetFlops.
  [[nodiscard]] Metric<std::int64_t> Flops() const { return As<std::int64_t>(Quantity::kFlops); }
  // A metric by ncu's name. All but those behind the other measures need Options::SetCounters.
  [[nodiscard]] Metric<double> Counter(std::string name) const {
    Records named = *this;
    named.data_.text = std::move(name);
    return named.As<double>(Quantity::kCounter);
  }

 private:
  friend struct internal::Access;
  using Quantity = internal::Quantity;
  explicit Records(internal::Subject subject, std::optional<std::string> name = std::nullopt,
                   std::optional<Direction> direction = std::nullopt)
      : data_{subject, Quantity::kCount, std::move(name), direction, std::nullopt, {}} {}
  [[nodiscard]] Records ForEach(std::string range_glob, bool by_time) const {
    Records narrowed = *this;
    if (data_.each) narrowed = data_.each_by_time ? During(*data_.each) : In(*data_.each);
    narrowed.data_.criteria.latest_range = range_glob;
    narrowed.data_.each = std::move(range_glob);
    narrowed.data_.each_by_time = by_time;
    return narrowed;
  }
  template <class T>
  [[nodiscard]] Metric<T> As(Quantity quantity) const {
    internal::Query query = data_;
    query.quantity = quantity;
    return internal::Access::Make<Metric<T>>(std::move(query));
  }

  internal::Query data_;
};

inline constexpr Direction kHostToDevice = Direction::kHostToDevice;
inline constexpr Direction kDeviceToHost = Direction::kDeviceToHost;
inline constexpr Direction kDeviceToDevice = Direction::kDeviceToDevice;
inline constexpr Direction kHostToHost = Direction::kHostToHost;
inline constexpr Direction kPeerToPeer = Direction::kPeerToPeer;

// The glob matches the demangled name without return type or parameters, with or without its
// template arguments and its namespaces. A short name, as a table prints it, selects that row.
inline Records Kernels(std::string glob = "*") {
  return internal::Access::Make<Records>(internal::Subject::kKernels, std::move(glob));
}
// Explicit copies, each of a batch included. Unified Memory moves are Migrations.
inline Records Copies(std::optional<Direction> direction = std::nullopt) {
  return internal::Access::Make<Records>(internal::Subject::kCopies, std::nullopt, direction);
}
inline Records Memsets() { return internal::Access::Make<Records>(internal::Subject::kMemsets); }
// The glob matches without the _vNNNN suffix. If it matches a muted call, counts are lower bounds.
inline Records ApiCalls(std::string glob = "*") {
  return internal::Access::Make<Records>(internal::Subject::kApiCalls, std::move(glob));
}
// The calls that make the host wait for the GPU: synchronize calls, blocking copies to or from the
// host, async copies of pageable memory, blocking memsets of pinned or managed memory, and frees.
// Polling is not counted; the Verdict notes it.
inline Records Syncs() { return internal::Access::Make<Records>(internal::Subject::kSyncs); }
// Device, managed and pinned allocations made through CUDA. Variables are not among them.
inline Records Allocations() {
  return internal::Access::Make<Records>(internal::Subject::kAllocations);
}
// Unified Memory moves, prefetches included.
inline Records Migrations(std::optional<Direction> direction = std::nullopt) {
  return internal::Access::Make<Records>(internal::Subject::kMigrations, std::nullopt, direction);
}
inline Records CpuPageFaults() {
  return internal::Access::Make<Records>(internal::Subject::kCpuPageFaults);
}
inline Records GpuPageFaults() {
  return internal::Access::Make<Records>(internal::Subject::kGpuPageFaults);
}
inline Records Ranges(std::string glob = "*") {
  return internal::Access::Make<Records>(internal::Subject::kRanges, std::move(glob));
}
// What the summary finds wrong. The glob matches its kind, such as "sync_in_loop".
inline Records Findings(std::string kind_glob = "*") {
  return internal::Access::Make<Records>(internal::Subject::kFindings, std::move(kind_glob));
}

constexpr ByteCount operator""_B(unsigned long long n) { return n; }
constexpr ByteCount operator""_KiB(unsigned long long n) { return n << 10; }
constexpr ByteCount operator""_MiB(unsigned long long n) { return n << 20; }
constexpr ByteCount operator""_GiB(unsigned long long n) { return n << 30; }
// Rates, in powers of ten.
constexpr double operator""_GBps(long double n) { return static_cast<double>(n) * 1e9; }
constexpr double operator""_GBps(unsigned long long n) { return static_cast<double>(n) * 1e9; }
constexpr double operator""_GFLOPS(long double n) { return static_cast<double>(n) * 1e9; }
constexpr double operator""_GFLOPS(unsigned long long n) { return static_cast<double>(n) * 1e9; }
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

}  // namespace expect

namespace internal {
GPUPROF_API Measured<double> MeasureQuery(const Trace& trace, const Query& query);
}

GPUPROF_API Verdict Check(const Trace& trace, const Expectation& expectation);

// Reads what `gpuprof check` takes: one expectation, or a budget, all of whose lines must hold.
GPUPROF_API Result<Expectation> ParseExpectation(std::string_view text);

// Reads a metric as a value. A metric with Each has many values, and so gives none.
template <class T>
Measured<T> Measure(const Trace& trace, const Metric<T>& metric) {
  Measured<double> raw = internal::MeasureQuery(trace, internal::Access::Data(metric));
  const auto typed = [](std::optional<double> number) -> std::optional<T> {
    using Number = std::conditional_t<std::is_same_v<T, double>, double, std::int64_t>;
    if (!number) return std::nullopt;
    return T(static_cast<Number>(*number));
  };
  return {typed(raw.value), typed(raw.at_least), raw.state, std::move(raw.note)};
}

}  // namespace gpuprof
