// Whether a recording's kernel filter left out anything that a question is about.
#pragma once

#include <string_view>

#include "lib/format/schema.h"

namespace gpuprof::impl {

// Whether the gap is that of the window's kernel filter, and the filter kept every kernel that
// `glob` could match. False where that cannot be shown.
bool IsHarmlessFilterGap(const WindowInfo& window, const Gap& gap, std::string_view glob);

}  // namespace gpuprof::impl
