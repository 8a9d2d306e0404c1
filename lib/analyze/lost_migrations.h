// Under heavy faulting the driver drops Unified Memory events and reports nothing. A page that
// moves the same way twice running shows it, since its way back is missing.
#pragma once

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Adds a gap to each window that shows such a loss. The process's memory map has its shares.
void ReportLostMigrations(const Model& model, Process& process);

}  // namespace gpuprof::impl
