// Why a warp could not go on, in plain words.
#pragma once

#include <string_view>

namespace gpuprof::impl {

struct StallReason {
  std::string_view key;     // CUPTI's name without its prefix
  std::string_view words;   // for a table's cell
  std::string_view advice;  // whole sentences; may be empty
};

// One that a later GPU adds keeps its key for its words.
StallReason StallReasonOf(std::string_view key);

}  // namespace gpuprof::impl
