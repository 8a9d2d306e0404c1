#include "lib/record/sources/counters/range_profiler.h"

#include <cstdint>
#include <string>
#include <tuple>

#include "lib/base/guard.h"
#include "lib/base/units.h"
#include "lib/record/sources/counters/range_calls.h"

namespace gpuprof::impl {

RangeProfiler::~RangeProfiler() {
  Quietly([this] { std::ignore = Release(); });
  // CUPTI may yet write to the image of a profiler that could not be disabled.
  if (phase_ != Phase::kDisabled) std::ignore = data_.release();
}

void RangeProfiler::Fail(const Status& failure) {
  if (status_.ok()) status_ = failure;
}

bool RangeProfiler::Serves(const MetricPlan& plan, const IdleContext& context,
                           std::size_t ranges) const {
  const bool sound = status_.ok() && phase_ == Phase::kBetweenPasses && context_.Usable().ok();
  return sound && &plan == plan_.get() && context.handle() == context_.handle() && ranges <= room_;
}

template <class F>
void RangeProfiler::Step(Phase from, F step) {
  if (!status_.ok()) return;
  if (phase_ != from) {
    return Fail({StatusCode::kInternal, "gpuprof nearly called the Range Profiler out of order.",
                 "Report it to gpuprof's maintainers."});
  }
  Fail(context_.Run(step));
}

template <class Params>
Status RangeProfiler::Call(Params& params) {
  params.profiler = profiler_;
  return perf_.Call(params);
}

Status RangeProfiler::Configure() {
  perf_call::RangeDataSize measure;
  measure.names = plan_->metric_names().data();
  measure.count = plan_->metric_names().size();
  measure.ranges = room_;
  measure.tree_nodes = static_cast<std::uint32_t>(room_);
  if (Status measured = Call(measure); !measured.ok()) return measured;
  data_->assign(measure.data_size, 0);

  perf_call::RangeClearData clear;
  clear.data_size = data_->size();
  clear.data = data_->data();
  if (Status cleared = Call(clear); !cleared.ok()) return cleared;

  perf_call::RangeSetConfig configure;
  configure.config_size = plan_->config().size();
  configure.config = plan_->config().data();
  configure.data_size = data_->size();
  configure.data = data_->data();
  configure.ranges = room_;
  return Call(configure);
}

void RangeProfiler::BeginRound() {
  if (phase_ == Phase::kDisabled) {
    Step(Phase::kDisabled, [this] {
      perf_call::RangeEnable enable;
      enable.context = context_.handle();
      Status enabled = Call(enable);
      profiler_ = enable.profiler;
      if (enabled.ok()) phase_ = Phase::kBetweenPasses;
      return enabled;
    });
  }
  passes_ = 0;
  Step(Phase::kBetweenPasses, [&] { return Configure(); });
}

void RangeProfiler::BeginPass() {
  Step(Phase::kBetweenPasses, [this] {
    perf_call::RangeStart start;
    Status started = Call(start);
    if (started.ok()) phase_ = Phase::kInPass;
    return started;
  });
}

// By number, since CUPTI adds up the ranges that share a name.
void RangeProfiler::Push(std::size_t key) {
  Step(Phase::kInPass, [&] {
    const std::string name = std::to_string(key);
    perf_call::RangePush push;
    push.name = name.c_str();
    Status pushed = Call(push);
    if (pushed.ok()) phase_ = Phase::kInRange;
    return pushed;
  });
}

// Even one that failed may have popped, so it is never tried again.
Status RangeProfiler::PopNow() {
  phase_ = Phase::kInPass;
  perf_call::RangePop pop;
  return Call(pop);
}

void RangeProfiler::Pop() {
  Step(Phase::kInRange, [this] { return PopNow(); });
}

Status RangeProfiler::StopNow() {
  phase_ = Phase::kBetweenPasses;
  perf_call::RangeStop stop;
  Status stopped = Call(stop);
  round_done_ = stop.all_passes_done != 0;
  return stopped;
}

bool RangeProfiler::EndPass() {
  Step(Phase::kInPass, [this] { return StopNow(); });
  // Should CUPTI never be done, the values of the passes that it lacks are NaN.
  constexpr std::size_t kSparePasses = 2;
  return status_.ok() && !round_done_ && ++passes_ < plan_->passes() + kSparePasses;
}

std::map<std::size_t, std::vector<double>> RangeProfiler::EndRound() {
  std::map<std::size_t, std::vector<double>> values;
  Step(Phase::kBetweenPasses, [&] {
    perf_call::RangeDecode decode;
    if (Status decoded = Call(decode); !decoded.ok()) return decoded;
    perf_call::RangeCount count;
    count.data = data_->data();
    count.data_size = data_->size();
    if (Status counted = perf_.Call(count); !counted.ok()) return counted;
    for (std::size_t i = 0; i < count.ranges; ++i) {
      const Result<std::string> name = plan_->RangeName(*data_, i);
      Result<std::vector<double>> numbers = name.ok() ? plan_->Evaluate(*data_, i) : name.status();
      if (!numbers.ok()) return numbers.status();
      if (const auto key = ParseCount(*name))
        values[static_cast<std::size_t>(*key)] = *std::move(numbers);
    }
    return Status();
  });
  return values;
}

Status RangeProfiler::Release() {
  if (phase_ == Phase::kDisabled) return {};
  return context_.Run([this] {
    if (phase_ == Phase::kInRange) std::ignore = PopNow();
    if (phase_ == Phase::kInPass) std::ignore = StopNow();
    phase_ = Phase::kDisabled;
    perf_call::RangeDisable disable;
    return Call(disable);
  });
}

}  // namespace gpuprof::impl
