// The overview's columns, which are the same for a whole read and for slices.
#pragma once

#include "lib/report/report_builder.h"

namespace gpuprof::impl {

inline void AddOverviewColumns(ReportBuilder& report) {
  report.AddKey("Part")
      .AddProcess()
      .Add("Wall Time", Unit::kNanoseconds)
      .Add("GPU Busy", Unit::kPercent)
      .Add("Limit", Unit::kText);
  for (const char* name : {"Kernels", "Copies", "Migrations", "Launches", "Waits", "Host Code"})
    report.Add(name, Unit::kPercent);
  report.presentation.readable_times = true;
}

}  // namespace gpuprof::impl
