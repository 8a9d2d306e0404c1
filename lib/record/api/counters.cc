#include <gpuprof/counters.h>

#include <optional>
#include <utility>

#include "lib/base/guard.h"
#include "lib/record/session/counted_call.h"

namespace gpuprof {

Trace internal::ProfileCounters(const std::function<void()>& fn, const Options& options) {
  std::optional<impl::CountedCall> call;
  Status started = impl::Guarded([&] {
    call.emplace(impl::Runtime::Get(), options);
    return Status();
  });
  if (call) return call->Run(fn);
  fn();
  return Access::Make<Trace>(std::move(started));
}

}  // namespace gpuprof
