// The variables that make a program's processes load the recorder and report their traces.
#pragma once

#include <gpuprof/status.h>

#include <memory>
#include <string>
#include <vector>

#include "lib/base/file.h"

namespace gpuprof::impl {

// Sets CUDA's and NVTX's injection variables. Fails if another profiler has.
Status InjectRecorder();

// Adds libgpuprof_osrt.so to LD_PRELOAD, after what is there.
Status PreloadOsCallWrappers();

// Where each process appends "+PATH\0" for a trace that it made or failed to make, and "-PATH\0"
// for one that it renamed or deleted. It lives in memory and goes with this process, however that
// ends.
class RunLog {
 public:
  // Makes it, and sets its variable.
  Status Open();
  // Those that stand, in order of arrival.
  [[nodiscard]] std::vector<std::string> Paths() const;

 private:
  std::unique_ptr<File> file_;
};

}  // namespace gpuprof::impl
