// What stays the same in the names of a range's instances. Standard library only.
#pragma once

#include <string_view>

namespace gpuprof::impl {

// Without what PyTorch's emit_nvtx adds: "aten::conv2d, seq = 4, op_id = 9" gives "aten::conv2d".
std::string_view OperatorName(std::string_view range);

// Without a closing count either: "step 12" and "ProfilerStep#12" give "step" and "ProfilerStep".
std::string_view LoopName(std::string_view range);

}  // namespace gpuprof::impl
