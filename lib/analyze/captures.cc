#include "lib/analyze/captures.h"

#include <algorithm>

namespace gpuprof::impl {

Captures::Captures(const Model& model, const Process& process) : model_(model) {
  int depth = 0;
  for (const Event& call : process.calls) {
    if (model.Does(call, kBeginsCapture) && model.ShapeOf(call).result == 0) {
      if (depth == 0) spans_.emplace_back(call.correlation, kNone);
      ++depth;
    }
    if (!model.Does(call, kEndsCapture)) continue;
    if (depth == 0) spans_.assign(1, {0, kNone});  // it began before the recording did
    depth = std::max(0, depth - 1);
    if (depth == 0) spans_.back().second = call.correlation;
  }
  for (const Event& addition : process.captures)
    additions_.emplace_back(model.ShapeOf(addition).thread, addition.start);
  std::sort(additions_.begin(), additions_.end());
}

bool Captures::Hold(const Event& call) const {
  // A span excuses the launches of every stream, so it serves only where no additions were noted.
  if (additions_.empty()) {
    const auto span = std::partition_point(
        spans_.begin(), spans_.end(), [&](const auto& s) { return s.second < call.correlation; });
    return span != spans_.end() && span->first <= call.correlation;
  }
  // The two are stamped by different readings of the clock.
  constexpr std::int64_t kSkewNs = 1000;
  const std::uint32_t thread = model_.ShapeOf(call).thread;
  const auto next = std::lower_bound(additions_.begin(), additions_.end(),
                                     std::pair(thread, call.start - kSkewNs));
  return next != additions_.end() && next->first == thread && next->second <= call.end + kSkewNs;
}

}  // namespace gpuprof::impl
