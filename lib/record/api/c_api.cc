#include <gpuprof/c.h>
#include <gpuprof/doctor.h>
#include <gpuprof/experimental.h>
#include <gpuprof/range.h>
#include <gpuprof/session.h>

#include "lib/base/guard.h"
#include "lib/record/api/c_status.h"
#include "lib/record/api/default_session.h"
#include "lib/record/api/range_stack.h"
#include "lib/record/session/runtime.h"

namespace {

using gpuprof::Status;
using gpuprof::StatusCode;
using gpuprof::impl::CodeOf;
using gpuprof::impl::MutexLock;
using gpuprof::impl::Quietly;
using gpuprof::impl::RangeStack;
using gpuprof::impl::Runtime;

// Its address keeps these pushes apart from those of NVTX's domains.
const char pushes_of_c = 0;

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
    RangeStack::OfThisThread().Push(&pushes_of_c, id, &gpuprof::internal::EndRange);
  });
}

void gpuprof_pop(void) {
  Quietly([] { RangeStack::OfThisThread().Pop(&pushes_of_c); });
}

void gpuprof_name_memory(const void* ptr, size_t bytes, const char* label) {
  gpuprof::NameMemory(ptr, bytes, label == nullptr ? "" : label);
}

gpuprof_token gpuprof_range_begin(const char* name, const int64_t* number, gpuprof_token parent) {
  if (!gpuprof::internal::ranges_wanted.load(std::memory_order_relaxed)) return 0;
  return gpuprof::internal::BeginRange(name == nullptr ? "" : name, number, parent);
}

void gpuprof_range_end(gpuprof_token range) {
  if (range != 0) gpuprof::internal::EndRange(range);
}

void gpuprof_range_declare_bytes(gpuprof_token range, size_t bytes) {
  if (range != 0) gpuprof::internal::DeclareWork(range, false, static_cast<double>(bytes));
}

void gpuprof_range_declare_flops(gpuprof_token range, double flops) {
  if (range != 0) gpuprof::internal::DeclareWork(range, true, flops);
}

int gpuprof_diagnose(void) {
  return CodeOf([] { return gpuprof::Diagnose().status; });
}

const char* gpuprof_last_error(void) { return gpuprof::impl::last_c_error; }
