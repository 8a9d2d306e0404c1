#include "lib/analyze/sample_tally.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();
// An idle H100 moves up to 100 KB a millisecond, which is 6% of its peak over this share of a
// sample.
constexpr std::int64_t kMostDilution = 2000;

// The most of a metric that the device can count in a time.
double MostIn(const DeviceSamples& device, Sampled metric, std::int64_t time_ns) {
  if (time_ns == 0) return 0;
  const auto time = static_cast<double>(time_ns);
  if (RowOf(metric).unit == SampledRow::Unit::kPercent) return time;
  const bool dram = metric == Sampled::kDramRead || metric == Sampled::kDramWrite;
  return dram && !std::isnan(device.dram_bytes_per_ns) ? device.dram_bytes_per_ns * time : kNoLimit;
}

// Under half of what the device can hold at once, or without that figure, half of its SMs.
bool HasSmallGrid(const Shape& kernel, const DeviceInfo* device) {
  const double blocks = 1.0 * kernel.grid_x * kernel.grid_y * kernel.grid_z;
  return 2 * blocks < kernel.resident_blocks ||
         (device != nullptr && 2 * blocks < device->multiprocessors);
}

// CUPTI 13.0 on compute capability 9.0 adds 8 instructions to each warp, and 5 more in one block,
// as ncu's counts confirm. Elsewhere that has not been measured, so it is only bounded.
void AddTracingInstructions(const Shape& kernel, const Process& process, SampledTotals& totals) {
  const double warps_per_block =
      std::ceil(1.0 * kernel.block_x * kernel.block_y * kernel.block_z / 32);
  const double warps = warps_per_block * kernel.grid_x * kernel.grid_y * kernel.grid_z;
  const double added = 8 * warps + 5 * warps_per_block;
  const DeviceInfo* device = process.Device(kernel.device);
  const bool measured = device != nullptr && device->compute_major == 9 &&
                        StartsWith(process.info.cupti_version, "13.0.");
  totals.least_added_instructions += measured ? added : 0;
  totals.most_added_instructions += measured ? added : 4 * added;
}

}  // namespace

bool SampledTotals::diluted() const { return own_ns < own_span_ns / kMostDilution; }

std::optional<std::int64_t> SampledTotals::IntervalToResolveNs(double share) const {
  for (std::size_t i = kSuggestedIntervalsUs.size(); i-- > 0;) {
    const std::int64_t suggested_ns = 1000 * kSuggestedIntervalsUs[i];
    // A sample is never exactly as long as was asked.
    const bool shorter = suggested_ns < interval_ns - interval_ns / 10;
    if (shorter && static_cast<double>(own_ns_at[i]) >= share * static_cast<double>(busy_ns))
      return suggested_ns;
  }
  return std::nullopt;
}

void SampleTally::Add(const Model& model, const Process& process,
                      const std::map<std::uint32_t, DeviceSamples>& devices, Kind kind,
                      const Event& work) {
  if (process_ != &process) Finish();
  process_ = &process;
  ++totals_.count;
  const Shape& shape = model.ShapeOf(work);
  if (kind == Kind::kKernel) {
    AddTracingInstructions(shape, process, totals_);
    totals_.mixed |= last_kernel_ != nullptr && last_kernel_ != &model.KernelOf(work);
    last_kernel_ = &model.KernelOf(work);
  }
  if (!work.timed()) return void(++totals_.untimed);

  static const auto& unsampled = *new DeviceSamples{{}, {}, std::nan(""), 0};
  const auto found = devices.find(shape.device);
  const DeviceSamples& device = found != devices.end() ? found->second : unsampled;
  OnDevice& state = on_device_[&device];
  if (!device.samples.empty()) {
    // Work of one start may come in any order.
    const std::size_t place = device.PlaceOf(work);
    if (state.run && place > state.run->last + 1) EndRun(device, state);
    if (!state.run) state.run = Run{place, place};
    state.run->last = std::max(state.run->last, place);
  }
  Spread(device, work, kind,
         kind == Kind::kKernel && HasSmallGrid(shape, process.Device(shape.device)));
}

void SampleTally::Spread(const DeviceSamples& device, const Event& work, Kind kind,
                         bool small_grid) {
  OnDevice& state = on_device_[&device];
  const bool kernel = kind == Kind::kKernel;
  // Where work overlaps, its time counts once.
  const std::int64_t busy_from = std::clamp(state.busy_until, work.start, work.end);
  const std::int64_t kernel_from =
      kernel ? std::clamp(state.kernels_until, work.start, work.end) : work.end;
  state.busy_until = std::max(state.busy_until, work.end);
  if (kernel) state.kernels_until = std::max(state.kernels_until, work.end);
  const std::int64_t busy_ns = work.end - busy_from;
  AddTo(totals_.busy_ns, busy_ns);
  AddTo(totals_.kernel_ns, work.end - kernel_from);
  totals_.peak_dram_bytes += device.dram_bytes_per_ns * static_cast<double>(busy_ns);
  totals_.interval_ns = std::max(totals_.interval_ns, device.interval_ns);
  if (state.run) state.run->busy_ns += busy_ns;
  state.unsampled_ns += busy_ns;

  const DeviceSamples::Span span = device.Touching(work);
  for (; !state.parts.empty() && state.parts.front().sample < span.begin; state.parts.pop_front())
    Settle(device, state.parts.front());
  for (std::size_t i = span.begin; i < span.end; ++i) {
    if (i - span.begin == state.parts.size()) state.parts.push_back({i});
    Part& part = state.parts[i - span.begin];
    const MetricSample& sample = device.samples[i];
    ++part.count;
    AddTo(part.work_ns, sample.Overlap(work.start, work.end));
    part.busy_ns += sample.Overlap(busy_from, work.end);
    part.kernel_ns += sample.Overlap(kernel_from, work.end);
    if (small_grid) part.small_grid_ns += sample.Overlap(kernel_from, work.end);
    state.unsampled_ns -= sample.Overlap(busy_from, work.end);
  }
}

void SampleTally::Settle(const DeviceSamples& device, const Part& part) {
  const MetricSample& sample = device.samples[part.sample];
  if (sample.foreign) {
    totals_.foreign_ns += part.busy_ns;
    return Bound(device, sample, part, Company::kUntraced);
  }
  if (part.count < sample.work_count) {
    totals_.shared_ns += part.busy_ns;
    return Bound(device, sample, part, Company::kTraced);
  }
  // Its rates would be over different times, so it gives none, as if it were a hole.
  if (sample.incomplete) return Bound(device, sample, part, Company::kNobody);
  totals_.own_ns += part.busy_ns;
  totals_.own_kernel_ns += part.kernel_ns;
  totals_.own_small_grid_ns += part.small_grid_ns;
  totals_.own_peak_dram_bytes += device.dram_bytes_per_ns * static_cast<double>(part.busy_ns);
  totals_.own_span_ns += sample.duration();
  totals_.own += sample.amounts;
  totals_.least += sample.amounts;
  totals_.most += sample.amounts;
  totals_.least_dram_bytes += sample.amounts.dram_bytes();
  totals_.most_dram_bytes += sample.amounts.dram_bytes();
}

// The work has at most what the device can do in its time, and at least what the device cannot have
// done in the others'.
void SampleTally::Bound(const DeviceSamples& device, const MetricSample& sample, const Part& part,
                        Company company) {
  const std::int64_t others_ns = std::min(sample.work_ns - part.work_ns, sample.duration());
  const auto bound = [&](double amount, Sampled like, double& least, double& most) {
    const double own_limit = MostIn(device, like, part.busy_ns + kSampleSlackNs);
    if (std::isnan(amount) && sample.incomplete && device.has[IndexOf(like)]) {
      most += own_limit;
      return;
    }
    if (company == Company::kNobody) {
      least += amount;
      most += amount;
      return;
    }
    const double left_over = amount - MostIn(device, like, others_ns + kSampleSlackNs);
    // In this order, std::min keeps a NaN.
    most += std::min(amount, own_limit);
    if (company == Company::kTraced && left_over > 0) least += std::min(left_over, own_limit);
  };
  for (const SampledRow& row : kSampledTable) {
    bound(sample.amounts[row.metric], row.metric, totals_.least[row.metric],
          totals_.most[row.metric]);
  }
  bound(sample.amounts.dram_bytes(), Sampled::kDramRead, totals_.least_dram_bytes,
        totals_.most_dram_bytes);
}

void SampleTally::BoundUnsampled(const DeviceSamples& device, std::int64_t unsampled_ns) {
  for (const SampledRow& row : kSampledTable)
    totals_.most[row.metric] += MostIn(device, row.metric, unsampled_ns);
  totals_.most_dram_bytes += MostIn(device, Sampled::kDramRead, unsampled_ns);
}

// At worst, a sample that other work only just touches reaches an interval into the run.
void SampleTally::EndRun(const DeviceSamples& device, OnDevice& state) {
  const Run run = *state.run;
  state.run.reset();
  const SampledWork& first = device.work[run.first];
  const std::int64_t room_before = first.event->start - first.earlier_end;
  const bool is_last = run.last + 1 == device.work.size();
  const std::int64_t room_after =
      is_last ? kMaxAmount : device.work[run.last + 1].event->start - state.busy_until;
  for (std::size_t i = 0; i < kSuggestedIntervalsUs.size(); ++i) {
    const std::int64_t interval_ns = 1000 * kSuggestedIntervalsUs[i];
    if (2 * interval_ns / kMostDilution > run.busy_ns) break;
    const auto lost = [&](std::int64_t room) {
      return std::clamp<std::int64_t>(interval_ns + kSampleSlackNs - room, 0, run.busy_ns);
    };
    totals_.own_ns_at[i] +=
        std::max<std::int64_t>(0, run.busy_ns - lost(room_before) - lost(room_after));
  }
}

const SampledTotals& SampleTally::Finish() {
  for (auto& [device, state] : on_device_) {
    for (const Part& part : state.parts) Settle(*device, part);
    if (state.run) EndRun(*device, state);
    BoundUnsampled(*device, state.unsampled_ns);
  }
  on_device_.clear();
  return totals_;
}

}  // namespace gpuprof::impl
