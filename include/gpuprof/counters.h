// Exact hardware counters for the ranges that a function opens.
//
//   gpuprof::Trace trace = gpuprof::ProfileCounters([&] {
//     gpuprof::Range range("transpose");
//     Transpose<<<grid, block>>>(in, out);
//   });
//   GPUPROF_CHECK(trace, Ranges("transpose").SectorsPerRequest() <= 4);
//
// Unlike the rest of gpuprof, THIS SYNCHRONIZES: at each edge of a range it waits, without a
// deadline, for all the work of the calling thread's context. Kernels that wait for each other must
// lie inside one range, with no other range's edge between their launches, and without SetFlops.
#pragma once

#include <gpuprof/options.h>
#include <gpuprof/session.h>
#include <gpuprof/trace.h>
#include <gpuprof/version.h>

#include <functional>

namespace gpuprof {
namespace internal {

GPUPROF_API Trace ProfileCounters(const std::function<void()>& fn, const Options& options);

}  // namespace internal

#ifdef GPUPROF_DISABLE
inline namespace disabled {
#endif

// Calls `fn` once to trace it, and again for each pass that the counters need, so it must do the
// same each time. The Trace holds the first call's records, and counters for each Range that `fn`
// opens and closes on the calling thread. Options::SetFlops and SetCounters ask for more of them;
// the options that capture part of a run do not apply.
//
// If the counters cannot be had, as while a stream is being captured or another tool has them, `fn`
// is called only once, and the Trace's status and coverage say why. An exception from `fn` ends the
// counting and passes on.
template <class F>
Trace ProfileCounters(F&& fn, const Options& options = {}) {
#ifdef GPUPROF_DISABLE
  return Profile(fn, options);
#else
  return internal::ProfileCounters([&fn] { fn(); }, options);
#endif
}

#ifdef GPUPROF_DISABLE
}  // namespace disabled
#endif

}  // namespace gpuprof
