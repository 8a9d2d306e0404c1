// What Repeat and Compare ask of the GPUs between runs.

#include <gpuprof/timing.h>

#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lib/base/guard.h"
#include "lib/record/bench/cache_flusher.h"
#include "lib/record/bench/disturbances.h"
#include "lib/record/session/config.h"

namespace gpuprof {
namespace impl {

class BenchState {
 public:
  explicit BenchState(const Options& options)
      : config_(ReadConfig(options)),
        driver_(config_.ok() ? Driver::Load() : config_.status()),
        flusher_(*driver_) {}
  BenchState(const BenchState&) = delete;
  BenchState& operator=(const BenchState&) = delete;
  ~BenchState() {
    if (flusher_.holds_buffers()) Quietly([&] { flusher_.Release(*Contexts()); });
  }

  Status FlushCaches() {
    const Result<std::vector<LiveContext>> contexts = Contexts();
    if (!contexts.ok()) return contexts.status();
    for (const LiveContext& context : *contexts) {
      Status flushed = flusher_.Flush(context, After(config_->deadline));
      if (!flushed.ok()) return flushed;
    }
    return {};
  }

  void Watch() {
    if (Passed(next_look_)) Look();
  }

  void Report(bool require_quiet_gpu, Timing& timing) {
    Look();
    timing.notes = disturbances_.Notes();
    if (!require_quiet_gpu) return;
    if (!timing.notes.empty()) {
      std::string cause = "The plan requires a quiet GPU.";
      for (const std::string& note : timing.notes) cause += " " + note;
      timing.status = {StatusCode::kBusy, cause, "Run it alone, on a GPU that is cool."};
    } else if (const Status& unknown = disturbances_.blind_spot(); !unknown.ok()) {
      timing.status = {unknown.code(),
                       "The plan requires a quiet GPU, and that is unknown. " + unknown.cause(),
                       unknown.remedy()};
    }
  }

 private:
  // A look can take longer than a short run, and throttling lasts longer than this.
  static constexpr std::chrono::milliseconds kTimeBetweenLooks{20};

  [[nodiscard]] Result<std::vector<LiveContext>> Contexts() const {
    if (!driver_.ok()) return driver_.status();
    return LiveContexts(*driver_, After(config_->deadline));
  }

  void Look() {
    const Status listed = Guarded([&] {
      const Result<std::vector<LiveContext>> contexts = Contexts();
      disturbances_.Look(*contexts, After(config_->deadline));
      return contexts.status();
    });
    disturbances_.NoteBlindSpot(listed);
    next_look_ = After(kTimeBetweenLooks);
  }

  const Result<Config> config_;
  const Result<Driver> driver_;
  CacheFlusher flusher_;
  Disturbances disturbances_;
  Deadline next_look_;
};

}  // namespace impl

namespace internal {
namespace {

Status NoBench() { return {StatusCode::kResourceExhausted, "Out of memory."}; }

}  // namespace

Bench::Bench(const Options& options) {
  impl::Quietly([&] { data_ = std::make_shared<impl::BenchState>(options); });
}

Status Bench::FlushCaches() {
  return impl::Guarded([&] { return data_ ? data_->FlushCaches() : NoBench(); });
}

void Bench::Watch() {
  if (data_) impl::Quietly([&] { data_->Watch(); });
}

void Bench::Report(bool require_quiet_gpu, Timing& timing) {
  const bool reported = data_ && impl::Quietly([&] { data_->Report(require_quiet_gpu, timing); });
  if (!reported) timing.status = NoBench();
}

}  // namespace internal
}  // namespace gpuprof
