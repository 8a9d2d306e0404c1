// The native loops that every tracer is timed on. They are a shared library, so that the peers that
// live in Python trace the same code. A CUDA error ends the process.
#pragma once

#include <cstdint>

extern "C" {

// Makes the context, the stream and, if asked, a graph of 100 kernels, and warms them up.
void work_init(int with_graph);
// How many kernels this process has run.
std::int64_t work_kernels();
// Launches one empty kernel, and does not wait.
void work_one();

// Each does its thing `count` times, waits for the GPU, and returns the nanoseconds for one.
double work_launch(int count);   // an empty kernel
double work_threads(int count);  // the same, shared between four threads
double work_graph(int count);    // the same, in replays of the graph
double work_sync(int count);     // a solver's step: two kernels, a copy of the residual, and a wait
double work_query(int count);    // cudaGetDevice
}
