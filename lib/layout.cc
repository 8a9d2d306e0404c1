// Says which layout of the standard library this build has, if it is an unusual one. See status.h.
// It is a member of libgpuprof.a by itself, since both halves refer to it.

#include <gpuprof/status.h>

#ifdef GPUPROF_INTERNAL_LAYOUT
volatile bool gpuprof::internal::library_has_this_layout = true;
#endif
