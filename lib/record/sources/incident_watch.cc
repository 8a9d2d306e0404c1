#include "lib/record/sources/incident_watch.h"

#include <algorithm>
#include <utility>

#include "lib/base/cuda_results.h"
#include "lib/base/names.h"

namespace gpuprof::impl {

void IncidentWatch::Add(std::shared_ptr<IncidentListener> listener) {
  const MutexLock lock(mutex_);
  listeners_.push_back(std::move(listener));
  FitToListeners();
}

void IncidentWatch::Remove(const IncidentListener& listener) {
  const MutexLock lock(mutex_);
  const auto is_it = [&](const auto& other) { return other.get() == &listener; };
  listeners_.erase(std::remove_if(listeners_.begin(), listeners_.end(), is_it), listeners_.end());
  FitToListeners();
}

void IncidentWatch::FitToListeners() {
  std::int64_t least_ns = INT64_MAX;
  for (const auto& listener : listeners_)
    least_ns = std::min(least_ns, listener->least_range_limit_ns());
  least_range_limit_ns_ = least_ns;
  has_listeners_ = !listeners_.empty();
}

IncidentWatch::Listeners IncidentWatch::AllListeners() const {
  const MutexLock lock(mutex_);
  return listeners_;
}

void IncidentWatch::Follow(RangeTable& table) const {
  table.WatchLongRanges(least_range_limit_ns_,
                        [this](const RangeStart& range, std::int64_t end_ns) {
                          for (const auto& listener : AllListeners())
                            listener->OnLongRange(range, end_ns);
                        });
}

void IncidentWatch::NoteResult(CallFailure call) const {
  if (!has_listeners_) return;
  call.name = PlainCallName(call.name);
  if (!IsFailure(call.name, call.result)) return;
  for (const auto& listener : AllListeners()) listener->OnFailedCall(call);
}

}  // namespace gpuprof::impl
