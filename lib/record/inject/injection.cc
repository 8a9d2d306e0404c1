#include "lib/record/inject/injection.h"

#include <gpuprof/version.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>
#include <tuple>

#include "lib/base/environment.h"
#include "lib/base/guard.h"
#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/format/storage.h"
#include "lib/record/inject/sudden_exit.h"
#include "lib/record/session/runtime.h"
#include "lib/record/sink/empty_trace.h"
#include "lib/record/sink/trace_file.h"

namespace gpuprof::impl {
namespace {

// For a child that starts CUDA and cannot record it. Its parent may have no window open in which to
// tell of that, and the child has no writer thread.
void LeaveEmptyTrace(const Status& why) {
  const Result<Config> config = ReadConfig(Options().SetOutput("./"));
  if (!config.ok()) return;
  const Result<std::shared_ptr<TraceFile>> file = TraceFiles().Open(config->output, false);
  if (!file.ok()) return;
  const Trace trace = EmptyTrace({StatusCode::kUnsupported, why.cause(), why.remedy()});
  for (const Segment& segment : Storage::Of(trace)->segments())
    std::ignore = (*file)->Append(segment.memory);
}

// The Runtime keeps the Session, and ends it at exit.
void StartOnce() {
  Runtime& runtime = Runtime::Get();
  Injection& injection = runtime.injection();
  if (injection.started.exchange(true) && !runtime.forked()) return;
  if (runtime.forked()) runtime.host().child_ranges.NoteCudaStart();

  SessionState::Injected injected;
  if (const Instant* since = injection.logging_since) injected.since = *since;
  const auto session = SessionState::Start(runtime, Options().SetOutput("./"), injected);
  runtime.ranges().SetRoute(RangeRouter::kBeforeCuda, false);
  const Status& status = session->status();
  if (status.ok()) {
    for (const std::string& name : injection.early_ranges.Sorted()) session->NoteRange(name);
    // Only a file that has its window can show that its process was no more than a helper.
    runtime.pipeline().writer.CatchUp(After(std::chrono::seconds(1)));
    StopSessionsOnSuddenExit();
    return;
  }
  if (runtime.forked()) LeaveEmptyTrace(status);
  if (!runtime.has_pipeline()) runtime.ranges().SetRoute(RangeRouter::kToLog, false);
  if (status.code() != StatusCode::kDisabled || runtime.forked())
    std::fprintf(stderr, "gpuprof: %s\n", status.ToString().c_str());
}

// A trigger cannot wait for CUDA, which may start inside it. Any other range can, and so leaves a
// launcher free to fork the workers that will record.
void WatchEarlyRange(const RangeSpec& range) {
  Injection& injection = Runtime::Get().injection();
  const std::string* trigger = injection.trigger_range;
  if (trigger == nullptr || range.type == kMark) return;
  if (RangeMatches(*trigger, range.domain, range.name)) return StartOnce();
  injection.early_ranges.Note(range.name);
}

}  // namespace

void OnNvtxStarting() {
  Runtime& runtime = Runtime::Get();
  Injection& injection = runtime.injection();
  if (injection.started || injection.logging_since != nullptr) return;
  if (!StartsWith(FileName(Env(kCudaInjectionVariable)), "libgpuprof")) return;
  const Result<Config> config = ReadConfig({});
  if (!config.ok()) return;

  // Without threads or CUPTI, so that the program may still fork children that use CUDA.
  runtime.host().clock.Start();
  auto since = std::make_unique<const Instant>(runtime.host().clock.Now());
  const Instant* none = nullptr;
  if (!injection.logging_since.compare_exchange_strong(none, since.get())) return;
  std::ignore = since.release();
  if (config->capture.trigger == CaptureRules::Trigger::kRange)
    injection.trigger_range = injection.texts.Intern(config->capture.trigger_range);
  runtime.host().child_ranges.Share();
  runtime.ranges().WatchBeforeCuda(WatchEarlyRange);
}

}  // namespace gpuprof::impl

// CUDA calls this from cuInit. A failure here must not fail the program.
extern "C" GPUPROF_API int InitializeInjection() {
  gpuprof::impl::Quietly(gpuprof::impl::StartOnce);
  return 1;
}
