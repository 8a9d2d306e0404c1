// Runs numbered tasks on several threads. Each passes through the same stages, and a stage takes
// one task at a time, in order. So what a stage adds up needs no lock, and comes out the same each
// time.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"

namespace gpuprof::impl {

// How many cores this thread may run on.
std::size_t UsableCores();

class Relay {
 public:
  Relay(std::size_t tasks, std::size_t stages) : tasks_(tasks), turns_(stages) {}

  // On this thread and up to `threads` - 1 others. Once a task throws, no other begins or enters a
  // stage, and this throws the same.
  void Run(std::size_t threads, absl::FunctionRef<void(std::size_t task)> run);

  // Waits for the task's turn. It may enter again until it leaves, and must leave every stage.
  void Enter(std::size_t stage, std::size_t task);
  void Leave(std::size_t stage);

 private:
  void Work(absl::FunctionRef<void(std::size_t task)> run);

  const std::size_t tasks_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t next_task_ = 0;
  std::vector<std::size_t> turns_;  // by stage
  std::exception_ptr failure_;
};

}  // namespace gpuprof::impl
