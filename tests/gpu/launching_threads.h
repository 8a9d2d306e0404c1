// Threads that keep the GPU busy while a test does something else.
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {

// While it lives, each thread repeats `round` on a stream of its own.
class LaunchingThreads {
 public:
  LaunchingThreads(int count, const std::function<void(cudaStream_t)>& round) {
    // Making a stream beside threads that launch can take seconds.
    std::vector<cudaStream_t> streams(static_cast<std::size_t>(count));
    for (cudaStream_t& stream : streams) stream = NewStream();
    for (cudaStream_t stream : streams) {
      threads_.emplace_back([this, round, stream] {
        while (!done_) round(stream);
      });
    }
  }
  LaunchingThreads(const LaunchingThreads&) = delete;
  LaunchingThreads& operator=(const LaunchingThreads&) = delete;
  ~LaunchingThreads() {
    done_ = true;
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  std::atomic<bool> done_{false};
  std::vector<std::thread> threads_;
};

inline void LaunchAndWait(cudaStream_t stream) {
  for (int i = 0; i < 16; ++i) Tiny(stream);
  cudaStreamSynchronize(stream);
}

}  // namespace gpuprof::testing
