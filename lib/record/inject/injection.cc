#include "lib/record/inject/injection.h"

#include <gpuprof/version.h>

#include <atomic>
#include <cstdio>
#include <optional>

#include "lib/base/environment.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/record/session/range_router.h"
#include "lib/record/session/runtime.h"
#include "lib/record/session/session_state.h"

namespace gpuprof::impl {
namespace {

std::atomic<bool> started{false};
std::atomic<const ClockPair*> logging_since{nullptr};

// The Registry keeps the Recording, and ends it at exit.
void StartOnce() {
  if (started.exchange(true) && !Registry::Forked()) return;
  const ClockPair* since = logging_since;
  const Options options = Options().SetOutput("./");
  const Status status =
      Recording::Start(options, since != nullptr ? std::optional(*since) : std::nullopt)->status();
  if (status.ok()) return;
  if (!Registry::Exists()) SetRangeRoute(kToLog, false);
  if (status.code() != StatusCode::kDisabled || Registry::Forked()) {
    std::fprintf(stderr, "gpuprof: %s\n", status.ToString().c_str());
  }
}

}  // namespace

void OnNvtxStarting() {
  if (started || logging_since != nullptr ||
      !StartsWith(FileName(Env(kCudaInjectionVariable)), "libgpuprof"))
    return;
  const Result<Config> config = ReadConfig({});
  if (!config.ok()) return;
  if (config->trigger == Config::Trigger::kRange) return StartOnce();
  // Without threads or CUPTI, so that the program may still fork children that use CUDA.
  ChooseTicks();
  logging_since = new ClockPair(ClockPair::Now(CLOCK_REALTIME));
  SetRangeRoute(kToLog, true);
}

}  // namespace gpuprof::impl

// CUDA calls this from cuInit. A failure here must not fail the program.
extern "C" GPUPROF_API int InitializeInjection() {
  gpuprof::impl::Quietly(gpuprof::impl::StartOnce);
  return 1;
}
