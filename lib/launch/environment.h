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

// Where each process leaves the path of its trace. It lives in memory and goes with this process,
// however that ends.
class RunLog {
 public:
  // Makes it, and sets its variable.
  Status Open();
  // In order of arrival, each once.
  [[nodiscard]] std::vector<std::string> Paths() const;

 private:
  std::unique_ptr<File> file_;
};

}  // namespace gpuprof::impl
