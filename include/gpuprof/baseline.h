// Snapshot tests: a trace's counts and bytes, against a small text file that is kept in git.
//
//   gpuprof::Verdict verdict = gpuprof::CheckBaseline(trace, "tests/step.baseline");
//
// In a Catch2 or GoogleTest test, use GPUPROF_CHECK_BASELINE instead.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/trace.h>
#include <gpuprof/verdict.h>
#include <gpuprof/version.h>

#include <string>

namespace gpuprof {

// Passes if each range has the instances, kernels, copies and memsets that the file lists, and no
// others. A failure prints what changed. A missing file is a mistake, and a trace that cannot give
// exact numbers is inconclusive.
//
// With GPUPROF_UPDATE_BASELINE=1, it writes the file and passes, unless the trace is such a one.
GPUPROF_API Verdict CheckBaseline(const Trace& trace, const std::string& path,
                                  const Filter& filter = {});

namespace internal {
// With the file NAME.baseline, in GPUPROF_BASELINE_DIR or else beside `source_file`.
GPUPROF_API Verdict CheckNamedBaseline(const char* source_file, const Trace& trace,
                                       const std::string& name, const Filter& filter = {});
}  // namespace internal

}  // namespace gpuprof
