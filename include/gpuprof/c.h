// The recorder for C, Fortran and other languages, in libgpuprof.so and libgpuprof.a.
//
//   if (gpuprof_start() != 0) fprintf(stderr, "%s\n", gpuprof_last_error());
//   gpuprof_push("step");
//   step();
//   gpuprof_pop();
//   gpuprof_stop();
//   gpuprof_save("run.gpuprof");
//
// Options come from the GPUPROF_* variables. An int result is 0, or a gpuprof::StatusCode. Every
// call is thread-safe, and compiles to nothing with GPUPROF_DISABLE defined.
#pragma once

#include <gpuprof/version.h>
#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(modernize-use-using): this is C
typedef struct gpuprof_session gpuprof_session;
// Stands for a range, on any thread. 0 is none.
typedef uint64_t gpuprof_token;
// NOLINTEND(modernize-use-using)

#ifndef GPUPROF_DISABLE

#ifdef __cplusplus
extern "C" {
#endif

// Starts and ends the process's default session, as gpuprof::Start and gpuprof::Stop do.
GPUPROF_API int gpuprof_start(void);
GPUPROF_API int gpuprof_stop(void);
// Synchronizes the GPU and lets go of CUPTI, as gpuprof::experimental::Detach does.
GPUPROF_API int gpuprof_detach(void);
// Writes what the latest gpuprof_stop ended.
GPUPROF_API int gpuprof_save(const char* path);

// Opens a range on this thread, and closes the innermost one. A pop with no push does nothing.
GPUPROF_API void gpuprof_push(const char* name);
GPUPROF_API void gpuprof_pop(void);
GPUPROF_API void gpuprof_name_memory(const void* ptr, size_t bytes, const char* label);

// Sessions of your own, which nest and overlap as gpuprof::Session does. `options` is null, or
// lists variables and ends with a null, as {"GPUPROF_UM=0", NULL} does. The environment wins.
//
// Free `*session` whatever the result. After a bad list it is null, which the other calls take for
// a mistake. After any other failure it saves a trace that carries the cause.
GPUPROF_API int gpuprof_session_start(const char* const* options, gpuprof_session** session);
// Later calls give the same result.
GPUPROF_API int gpuprof_session_stop(gpuprof_session* session);
// Writes what it holds. Before it is stopped, that is a snapshot, and recording goes on.
GPUPROF_API int gpuprof_session_save(const gpuprof_session* session, const char* path);
// Stops it too. No other call may be using it. Null is allowed.
GPUPROF_API void gpuprof_session_free(gpuprof_session* session);

// Calls fn(argument) several times, as gpuprof::ProfileCounters does, and gives a stopped session.
// THIS SYNCHRONIZES: see counters.h. If `fn` returns other than 0, the counting ends and `*session`
// is null.
GPUPROF_API int gpuprof_profile_counters(int (*fn)(void*), void* argument,
                                         const char* const* options, gpuprof_session** session);

// A range that ends by its token, as gpuprof::Range does. `number` may be null. A `parent` on
// another thread owns this range's work too. Returns 0 if nothing listens.
GPUPROF_API gpuprof_token gpuprof_range_begin(const char* name, const int64_t* number,
                                              gpuprof_token parent);
// Call it once, on the thread that began the range. The token can be a parent afterwards too.
GPUPROF_API void gpuprof_range_end(gpuprof_token range);
// What the range's GPU work must read and write, and compute. Repeated calls add up.
GPUPROF_API void gpuprof_range_declare_bytes(gpuprof_token range, size_t bytes);
GPUPROF_API void gpuprof_range_declare_flops(gpuprof_token range, double flops);

// The status of gpuprof::Diagnose, which initializes the driver. It is 3 where there is no GPU.
GPUPROF_API int gpuprof_diagnose(void);

// The cause and remedy of this thread's latest failure, valid until its next call. Never null.
GPUPROF_API const char* gpuprof_last_error(void);

#ifdef __cplusplus
}
#endif

#else

static inline int gpuprof_start(void) { return 1; }
static inline int gpuprof_stop(void) { return 1; }
static inline int gpuprof_detach(void) { return 0; }
static inline int gpuprof_save(const char* path) { return (void)path, 1; }
static inline void gpuprof_push(const char* name) { (void)name; }
static inline void gpuprof_pop(void) {}
static inline void gpuprof_name_memory(const void* ptr, size_t bytes, const char* label) {
  (void)ptr, (void)bytes, (void)label;
}
static inline int gpuprof_session_start(const char* const* options, gpuprof_session** session) {
  if (session) *session = NULL;
  return (void)options, 1;
}
static inline int gpuprof_session_stop(gpuprof_session* session) { return (void)session, 1; }
static inline int gpuprof_session_save(const gpuprof_session* session, const char* path) {
  return (void)session, (void)path, 1;
}
static inline void gpuprof_session_free(gpuprof_session* session) { (void)session; }
static inline int gpuprof_profile_counters(int (*fn)(void*), void* argument,
                                           const char* const* options, gpuprof_session** session) {
  if (fn) fn(argument);
  return gpuprof_session_start(options, session);
}
static inline gpuprof_token gpuprof_range_begin(const char* name, const int64_t* number,
                                                gpuprof_token parent) {
  return (void)name, (void)number, (void)parent, 0;
}
static inline void gpuprof_range_end(gpuprof_token range) { (void)range; }
static inline void gpuprof_range_declare_bytes(gpuprof_token range, size_t bytes) {
  (void)range, (void)bytes;
}
static inline void gpuprof_range_declare_flops(gpuprof_token range, double flops) {
  (void)range, (void)flops;
}
static inline int gpuprof_diagnose(void) { return 1; }
static inline const char* gpuprof_last_error(void) { return "gpuprof was compiled out."; }

#endif
