// Picks long ranges and failed calls out of the records as the producers gather them. That is on
// gpuprof's and CUPTI's threads, so watching adds nothing to a Range or to a CUDA call.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/format/range_table.h"

namespace gpuprof::impl {

struct CallFailure {
  std::string_view name;  // in the table of calls, which is never freed
  std::uint32_t result = 0;
  std::uint32_t correlation = 0;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
};

// It is called under a producer's lock, before the record reaches the sink, and must not wait.
class IncidentListener {
 public:
  virtual ~IncidentListener() = default;
  // It need not hear of ranges that take no longer than this.
  [[nodiscard]] virtual std::int64_t least_range_limit_ns() const = 0;
  virtual void OnLongRange(const RangeStart& range, std::int64_t end_ns) = 0;
  // The name is the plain one.
  virtual void OnFailedCall(const CallFailure& call) = 0;
};

// Thread-safe.
class IncidentWatch {
 public:
  void Add(std::shared_ptr<IncidentListener> listener);
  void Remove(const IncidentListener& listener);

  // Has `table` tell of the ranges that the present listeners want. Again before each batch.
  void Follow(RangeTable& table) const;
  // For any result but success. It passes over those that are no failures, such as "not ready".
  void NoteResult(CallFailure call) const;

 private:
  using Listeners = std::vector<std::shared_ptr<IncidentListener>>;

  [[nodiscard]] Listeners AllListeners() const;
  void FitToListeners() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::atomic<bool> has_listeners_{false};
  std::atomic<std::int64_t> least_range_limit_ns_{INT64_MAX};
  mutable Mutex mutex_;
  Listeners listeners_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
