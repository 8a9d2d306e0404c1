// The timeline's rows of copies and memsets.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "lib/analyze/selection.h"
#include "lib/report/timeline/lane.h"

namespace gpuprof::impl {

inline constexpr std::string_view kMemorySymbols = "><=0";
// For a copy, a memset or a migration: an index into those.
std::size_t MemorySymbol(Kind kind, const Shape& shape);

// One row if no two of them overlap. Otherwise one for each direction, and more for those that
// overlap within it. None if there is nothing to draw.
std::vector<LabelledRow> CopyRows(const Selection& selection, const Process& process,
                                  const Canvas& canvas);

}  // namespace gpuprof::impl
