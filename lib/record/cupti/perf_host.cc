#include "lib/record/cupti/perf_host.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <tuple>

#include "lib/base/text.h"
#include "lib/record/cupti/perf_calls.h"

namespace gpuprof::impl {
namespace {

// The names that one chip has. A whole name is a base and a suffix: dram__bytes_read.sum.
class MetricNames {
 public:
  MetricNames(const PerfLibrary& perf, void* host) : perf_(perf), host_(host) {
    for (int type = 0; type < perf_call::kMetricTypes; ++type) {
      perf_call::BaseMetrics call;
      call.host = host;
      call.type = type;
      if (!perf.Call(call).ok()) continue;
      bases_.insert(bases_.end(), call.names, call.names + call.count);
      types_.resize(bases_.size(), type);
    }
  }

  // The whole names whose base is that of `name`, or else the one nearest to it.
  [[nodiscard]] std::vector<std::string> Near(const std::string& name) const {
    // A base may have points of its own, before the name of its unit ends.
    const std::string typed =
        name.substr(0, name.find('.', Contains(name, "__") ? name.find("__") : 0));
    auto base = std::find(bases_.begin(), bases_.end(), typed);
    if (base == bases_.end()) {
      const std::string suggestion = Suggest(typed, bases_);
      base = std::find_if(bases_.begin(), bases_.end(), [&](const std::string& known) {
        return Contains(suggestion, Quoted(known));
      });
    }
    if (base == bases_.end()) return {};
    perf_call::SubMetrics call;
    call.host = host_;
    call.type = types_[static_cast<std::size_t>(base - bases_.begin())];
    call.base = base->c_str();
    if (!perf_.Call(call).ok()) return {};
    std::vector<std::string> names;
    names.reserve(call.count);
    for (std::size_t i = 0; i < call.count; ++i) names.push_back(*base + call.suffixes[i]);
    // Of equally near names the first wins, and a counter's sum is what is usually meant.
    std::stable_partition(names.begin(), names.end(),
                          [&](const std::string& whole) { return whole == *base + ".sum"; });
    return names;
  }

 private:
  const PerfLibrary& perf_;
  void* host_;
  std::vector<std::string> bases_;
  std::vector<int> types_;
};

// CUPTI does not say which name it refused. Ok if it knows them all.
Status FindUnknownMetric(const PerfLibrary& perf, void* host, const std::string& chip,
                         const std::vector<std::string>& metrics) {
  const MetricNames known(perf, host);
  for (const std::string& metric : metrics) {
    const std::vector<std::string> near = known.Near(metric);
    if (std::find(near.begin(), near.end(), metric) != near.end()) continue;
    std::string remedy = Suggest(metric, near);
    if (remedy.empty() && !near.empty()) remedy = Suggest(near.front(), near);
    if (!remedy.empty()) remedy += " ";
    return {StatusCode::kInvalidArgument,
            "The chip " + Printable(chip) + " has no metric " + Quoted(metric) + ".",
            remedy + "`ncu --query-metrics-mode all` lists them."};
  }
  return {};
}

}  // namespace

MetricPlan::MetricPlan(std::shared_ptr<const PerfLibrary> perf, std::vector<std::string> metrics)
    : perf_(std::move(perf)), metrics_(std::move(metrics)) {
  for (const std::string& metric : metrics_) names_.push_back(metric.c_str());
}

MetricPlan::~MetricPlan() {
  perf_call::HostDeinitialize call;
  call.host = host_;
  if (host_ != nullptr) std::ignore = perf_->Invoke(perf_call::HostDeinitialize::kFunction, &call);
}

Result<std::unique_ptr<MetricPlan>> MetricPlan::Make(std::shared_ptr<const PerfLibrary> perf,
                                                     PerfMode mode, const std::string& chip,
                                                     std::vector<std::string> metrics) {
  std::unique_ptr<MetricPlan> plan(new MetricPlan(std::move(perf), std::move(metrics)));
  perf_call::HostInitialize call;
  call.mode = static_cast<int>(mode);
  call.chip = chip.c_str();
  if (Status started = plan->perf_->Call(call); !started.ok()) return started;
  plan->host_ = call.host;
  if (Status configured = plan->Configure(chip); !configured.ok()) return configured;
  return plan;
}

Status MetricPlan::Configure(const std::string& chip) {
  perf_call::AddMetrics add;
  add.host = host_;
  add.names = names_.data();
  add.count = names_.size();
  if (Status added = perf_->Call(add); !added.ok()) {
    Status unknown = FindUnknownMetric(*perf_, host_, chip, metrics_);
    return unknown.ok() ? added : unknown;
  }

  perf_call::ConfigImageSize measure;
  measure.host = host_;
  if (Status measured = perf_->Call(measure); !measured.ok()) return measured;
  config_.resize(measure.config_size);
  perf_call::ConfigImage fill;
  fill.host = host_;
  fill.config_size = config_.size();
  fill.config = config_.data();
  if (Status filled = perf_->Call(fill); !filled.ok()) return filled;

  perf_call::Passes count;
  count.config_size = config_.size();
  count.config = config_.data();
  Status counted = perf_->Call(count);
  passes_ = count.passes;
  return counted;
}

Result<std::vector<double>> MetricPlan::Evaluate(const PerfImage& data, std::size_t index) const {
  std::vector<double> values(names_.size(), std::numeric_limits<double>::quiet_NaN());
  perf_call::Evaluate call;
  call.host = host_;
  call.data = data.data();
  call.data_size = data.size();
  call.index = index;
  call.names = names_.data();
  call.count = names_.size();
  call.values = values.data();
  if (Status evaluated = perf_->Call(call); !evaluated.ok()) return evaluated;
  return values;
}

Result<std::string> MetricPlan::RangeName(const PerfImage& data, std::size_t index) const {
  perf_call::RangeName call;
  call.data = data.data();
  call.data_size = data.size();
  call.index = index;
  if (Status named = perf_->Call(call); !named.ok()) return named;
  const std::unique_ptr<char, void (*)(void*)> name(call.name, &std::free);
  return std::string(name == nullptr ? "" : name.get());
}

}  // namespace gpuprof::impl
