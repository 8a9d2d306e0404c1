// The steps from freshly decoded records to a Model that reports can use.
#pragma once

#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Runs all the steps.
void AssembleModel(Model& model);

// Drops the records from outside the process's windows. They must be sorted.
void KeepWindows(const Model& model, Process& process);

// Checks calls against GPU records and times against each other, and adds gaps for what is amiss.
void Reconcile(const Model& model, Process& process);

// Adds a gap for the ranks of a job that have no trace here.
void CheckRanks(Model& model);

}  // namespace gpuprof::impl
