// Calls that rest on CUPTI behaviour that NVIDIA promises only in part. They keep their signatures,
// but the cases in which they refuse may change.
#pragma once

#include <gpuprof/session.h>

namespace gpuprof::experimental {

// Removes the cost that an attached CUPTI adds to each launch after Stop, and frees CUPTI for other
// profilers. A later Start attaches again. This is the one gpuprof call that synchronizes the GPU.
//
// It refuses, and says why, while a Session is open, once CUDA graphs were seen, and while another
// thread uses CUDA. No other thread may begin to use CUDA during the call. It returns within 15 s.
#ifndef GPUPROF_DISABLE
GPUPROF_API Status Detach();
#else
inline namespace disabled {
inline Status Detach() { return {}; }
}  // namespace disabled
#endif

}  // namespace gpuprof::experimental
