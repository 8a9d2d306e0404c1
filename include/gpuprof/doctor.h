// Will profiling work here? The listing of `gpuprof doctor`, without its test run.
//
//   gpuprof::Diagnosis diagnosis = gpuprof::Diagnose();
//   if (!diagnosis.status.ok()) std::cerr << diagnosis;
#pragma once

#include <gpuprof/options.h>
#include <gpuprof/status.h>
#include <gpuprof/version.h>

#include <ostream>
#include <string>
#include <vector>

namespace gpuprof {

struct Diagnosis {
  struct Item {
    std::string topic;   // such as "driver", "cupti" or "device 0"
    std::string detail;  // what was found
    Status status;       // what is wrong with it, if anything
  };
  std::vector<Item> items;
  // The first thing found that stops kernels from being traced.
  Status status;
};

// Lists the driver, CUPTI libraries, devices, platform, permissions and other profilers. It
// initializes the CUDA driver, but makes no context and does not claim CUPTI. It returns within the
// options' deadline plus 15 s, and is thread-safe.
GPUPROF_API Diagnosis Diagnose(const Options& options = {});

GPUPROF_API std::ostream& operator<<(std::ostream& out, const Diagnosis& diagnosis);

}  // namespace gpuprof
