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
    const std::string prefix =
        report_.RangeLabel(process_.ranges[process_.range_index.nodes()[node].range]) + "/";
    std::string label = prefix + report_.KernelLabel(kernel);
    if (report_.args.names == ReportArgs::Names::kUsual)
      report_.presentation.short_names.try_emplace(label,
                                                   prefix + report_.model.KernelOf(kernel).brief);
    return label;
  }

 private:
  const ReportBuilder& report_;
  const Process& process_;
  Attributor attributor_;
};

}  // namespace gpuprof::impl
