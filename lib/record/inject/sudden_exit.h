// Finishes the trace of a process that leaves without running its exit handlers, as the forked
// workers of Python's multiprocessing do. Their last records are still inside CUPTI then, where
// nothing outside the process could get at them.
#pragma once

namespace gpuprof::impl {

// From now on _exit, _Exit and quick_exit first stop the Sessions, and wait briefly for that. Once
// in a process, after its pipeline has started.
void StopSessionsOnSuddenExit();

}  // namespace gpuprof::impl
