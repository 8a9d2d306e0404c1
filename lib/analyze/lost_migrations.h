// Under heavy faulting the driver drops Unified Memory events and reports nothing. A page that
// moves the same way twice running shows it, since its way back is missing.
#pragma once

#include <memory>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Follows the pages of one process, through its slices in order if it has those.
class MigrationTrail {
 public:
  struct State;

  MigrationTrail();
  MigrationTrail(MigrationTrail&& other) noexcept;
  ~MigrationTrail();

  // The process's memory map has its shares.
  void Follow(const Model& model, Process& process);
  // Adds a gap to each window that shows such a loss.
  void Report(Process& process) const;

 private:
  std::unique_ptr<State> state_;
};

// Both of those, if the model is a whole trace.
void ReportLostMigrations(const Model& model, Process& process);

}  // namespace gpuprof::impl
