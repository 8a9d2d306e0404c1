// Runs the steps that allocate, move and free memory, and enters what they do.
#pragma once

#include <array>
#include <optional>

#include "tests/generator/work_steps.h"

namespace gpuprof::generator {

class MemorySteps {
 public:
  MemorySteps(Backend& backend, Bookkeeper& books, WorkSteps& work)
      : backend_(backend), books_(books), work_(work) {}

  void Do(const step::Allocate& allocate);
  void Do(const step::Free& free);
  void Do(const step::Migrate& migrate);

 private:
  struct Allocation {
    step::Allocate made;
    void* address;
    std::size_t entry;
    bool on_device = false;
  };

  Backend& backend_;
  Bookkeeper& books_;
  WorkSteps& work_;
  std::array<std::optional<Allocation>, kAllocationCount> allocations_;
};

}  // namespace gpuprof::generator
