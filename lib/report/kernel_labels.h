// Names kernels as a report's arguments ask, with the innermost range in front for `nvtx-name`.
#pragma once

#include <string>

#include "lib/report/report_builder.h"

namespace gpuprof::impl {

// For one process.
class KernelLabels {
 public:
  KernelLabels(const ReportBuilder& report, const Process& process)
      : report_(report), process_(process), attributor_(report.model, process) {}

  std::string operator()(const Event& kernel) {
    const std::uint32_t node =
        report_.args.range_prefix ? attributor_.Of(Kind::kKernel, kernel).node : kNone;
    if (node == kNone) return report_.KernelLabel(kernel);
    return report_.model.NameOf(process_.ranges[process_.range_index.nodes()[node].range]) + "/" +
           report_.KernelLabel(kernel);
  }

 private:
  const ReportBuilder& report_;
  const Process& process_;
  Attributor attributor_;
};

}  // namespace gpuprof::impl
