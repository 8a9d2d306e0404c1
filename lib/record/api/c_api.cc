#include <gpuprof/c.h>
#include <gpuprof/range.h>
#include <gpuprof/session.h>

#include <cstdio>
#include <mutex>

#include "lib/base/guard.h"
#include "lib/record/api/range_stack.h"
#include "lib/record/session/runtime.h"

namespace {

using gpuprof::Status;
using gpuprof::StatusCode;
using gpuprof::impl::Quietly;
using gpuprof::impl::RangeStack;

thread_local char last_error[1024];

struct Stopped {
  std::mutex mutex;
  gpuprof::Trace trace;
};

Stopped& LastStopped() {
  static auto* const stopped = new Stopped;
  return *stopped;
}

template <class F>
int CodeOf(F fn) {
  const Status status = gpuprof::impl::Guarded(fn);
  if (!status.ok())
    std::snprintf(last_error, sizeof last_error, "%s %s", status.cause().c_str(),
                  status.remedy().c_str());
  return static_cast<int>(status.code());
}

}  // namespace

int gpuprof_start(void) {
  return CodeOf([] { return gpuprof::Start(); });
}

int gpuprof_stop(void) {
  return CodeOf([] {
    const gpuprof::Trace trace = gpuprof::Stop();
    if (gpuprof::impl::Registry::Forked()) return trace.status();
    const std::lock_guard lock(LastStopped().mutex);
    // A stop too many must not cost the recording that awaits saving.
    const bool stray = trace.status().code() == StatusCode::kFailedPrecondition &&
                       LastStopped().trace.status().ok();
    if (!stray) LastStopped().trace = trace;
    return trace.status();
  });
}

int gpuprof_save(const char* path) {
  return CodeOf([&]() -> Status {
    if (path == nullptr) return {StatusCode::kInvalidArgument, "gpuprof_save needs a path."};
    if (gpuprof::impl::Registry::Forked()) return gpuprof::impl::Registry::Usable();
    std::unique_lock lock(LastStopped().mutex);
    const gpuprof::Trace trace = LastStopped().trace;
    lock.unlock();
    return trace.Save(path);
  });
}

void gpuprof_push(const char* name) {
  Quietly([&] {
    const std::uint64_t id = gpuprof::internal::BeginRange(name == nullptr ? "" : name, nullptr, 0);
    RangeStack::OfThisThread().Push(&last_error, id, &gpuprof::internal::EndRange);
  });
}

void gpuprof_pop(void) {
  Quietly([] { RangeStack::OfThisThread().Pop(&last_error); });
}

void gpuprof_name_memory(const void* ptr, size_t bytes, const char* label) {
  gpuprof::NameMemory(ptr, bytes, label == nullptr ? "" : label);
}

const char* gpuprof_last_error(void) { return last_error; }
