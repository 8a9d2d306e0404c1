// One screen of `gpuprof top`.
#pragma once

#include <gpuprof/trace.h>

#include <cstddef>
#include <string>
#include <vector>

#include "lib/report/catalog.h"

namespace gpuprof::impl {

struct ScreenSize {
  std::size_t width = 120;
  std::size_t lines = 0;  // 0 for no limit
};

// Printable lines: a heading that begins with `subject`, the tables with as many rows as fit, and
// their notes. Without `reports`, it shows the devices, kernels, ranges, copies and calls.
Result<std::string> TopScreen(const Trace& trace, const std::string& subject,
                              const std::vector<ReportRequest>& reports, const ScreenSize& size);

}  // namespace gpuprof::impl
