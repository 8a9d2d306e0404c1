// Names as nsys prints them.
#pragma once

#include <string>

#include "lib/report/report_builder.h"

namespace gpuprof::impl {

// nsys cuts a final _v and four characters, so cudaMalloc_v3020 loses its suffix and _v10000 stays.
inline std::string NsysCallName(const std::string& name) {
  const bool versioned = name.size() > 6 && name.compare(name.size() - 6, 2, "_v") == 0;
  return versioned ? name.substr(0, name.size() - 6) : name;
}

// "domain:name", or ":name" in the default domain.
inline std::string NsysRangeName(const ReportBuilder& report, const Event& range) {
  return report.model.names[report.model.ShapeOf(range).domain] + ":" + report.RangeLabel(range);
}

inline const char* NsysRangeStyle(const Shape& range) {
  return range.type == kStartEnd ? "StartEnd" : "PushPop";
}

}  // namespace gpuprof::impl
