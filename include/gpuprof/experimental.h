// Calls that rest on CUPTI behaviour that NVIDIA promises only in part. They keep their signatures,
// but the cases in which they refuse may change.
#pragma once

#include <gpuprof/session.h>

namespace gpuprof::experimental {

// Synchronizes the GPU, and holds up other threads' launches meanwhile, to remove what an attached
// CUPTI still costs after Stop and to free it for other profilers. A later Start attaches again.
//
// It refuses, and says why, while a Session is open, while GPU work runs past GPUPROF_DEADLINE,
// during a stream capture, and while another thread that has replayed a graph is alive. No other
// thread may begin to replay graphs during the call. It returns within 15 s.
#ifndef GPUPROF_DISABLE
GPUPROF_API Status Detach();
#else
inline namespace disabled {
inline Status Detach() { return {}; }
}  // namespace disabled
#endif

}  // namespace gpuprof::experimental
