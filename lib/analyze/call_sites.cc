#include "lib/analyze/call_sites.h"

#include <algorithm>

#include "lib/analyze/call_finder.h"
#include "lib/base/text.h"

namespace gpuprof::impl {

std::optional<CodeLocation> CallSites::Of(const Event& record) const {
  const Event* call = CallFinder(process_.calls).Find(record.correlation);
  if (call == nullptr) return std::nullopt;
  const Array<MemoryEvent>& frames = process_.call_sites;
  const MemoryEvent* frame =
      std::partition_point(frames.begin(), frames.end(),
                           [&](const Event& f) { return f.correlation < call->correlation; });
  for (; frame != frames.end() && frame->correlation == call->correlation; ++frame) {
    // One before the return address is inside the call. cuda_runtime.h has wrappers of the same
    // name.
    CodeLocation location = model_.Locate(process_, frame->address - 1);
    if (!Contains(location.function, PlainCallName(model_.NameOf(*call)))) return location;
  }
  return std::nullopt;
}

}  // namespace gpuprof::impl
