// The loops that every profiler is timed on. They are a shared library, so that the peers that live
// in Python trace the same native code.
#pragma once

extern "C" {

// Makes the context, the stream and a graph of 100 kernels, and warms them up.
void work_init(int with_graph);
// Each returns nanoseconds per kernel, from the first launch until the last has ended.
double work_launch(int count);
double work_graph(int replays);
double work_spin(int count);          // of 20 us each
double work_threads(int count_each);  // on four threads
// Launches one empty kernel, and does not wait.
void work_one();
// Runs the four loops, and returns how many kernels that took. `ns` gets the median of five rounds
// of each.
int work_all(double ns[4]);
}
