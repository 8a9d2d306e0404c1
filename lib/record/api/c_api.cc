#include <gpuprof/c.h>
#include <gpuprof/experimental.h>
#include <gpuprof/range.h>
#include <gpuprof/session.h>

#include <cstdio>

#include "lib/base/guard.h"
#include "lib/record/api/default_session.h"
#include "lib/record/api/range_stack.h"
#include "lib/record/session/runtime.h"

namespace {

using gpuprof::Status;
using gpuprof::StatusCode;
using gpuprof::impl::MutexLock;
using gpuprof::impl::Quietly;
using gpuprof::impl::RangeStack;
using gpuprof::impl::Runtime;

thread_local char last_error[1024];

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
    const gpuprof::impl::Stopped stopped = gpuprof::impl::StopDefaultSession();
    if (Runtime::Get().forked()) return stopped.trace.status();
    gpuprof::impl::DefaultSession& state = Runtime::Get().default_session();
    const MutexLock lock(state.mutex);
    // A stop too many must not cost the recording that awaits saving.
    if (stopped.was_started || !state.has_stopped) state.last_stopped = stopped.trace;
    state.has_stopped |= stopped.was_started;
    return stopped.trace.status();
  });
}

int gpuprof_detach(void) { return CodeOf(gpuprof::experimental::Detach); }

int gpuprof_save(const char* path) {
  return CodeOf([&]() -> Status {
    if (path == nullptr) return {StatusCode::kInvalidArgument, "gpuprof_save needs a path."};
    if (Runtime::Get().forked()) return Runtime::Get().Usable();
    const gpuprof::Trace trace = [] {
      gpuprof::impl::DefaultSession& state = Runtime::Get().default_session();
      const MutexLock lock(state.mutex);
      return state.last_stopped;
    }();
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
