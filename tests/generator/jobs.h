// The work of one child process. The parent never starts CUDA or gpuprof, so that it can fork.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/generator/plan.h"

namespace gpuprof::generator {

// Exit codes, beside 0.
inline constexpr int kCallFailed = 3;
inline constexpr int kGpuFaulted = 4;

// Runs the programs in turn, until the deadline or an error. `folder` is its own, and gets its
// journal.
int RunPrograms(const Plan& plan, const std::vector<std::uint64_t>& seeds,
                const std::string& folder, Deadline deadline);
std::string JournalIn(const std::string& folder);
// Where it was when it crashed or hung, if it did.
std::string BacktraceIn(const std::string& folder);

// Keeps the shortest program that it finds with the same kind of wrong or undecided verdict.
int ShrinkProgram(const Plan& plan, std::uint64_t seed, const std::string& kind,
                  const std::string& folder, Deadline deadline);

}  // namespace gpuprof::generator
