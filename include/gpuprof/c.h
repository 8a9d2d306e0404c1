// The recorder for C, Fortran and Python's ctypes, in libgpuprof.so and libgpuprof.a.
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
static inline const char* gpuprof_last_error(void) { return "gpuprof was compiled out."; }

#endif
