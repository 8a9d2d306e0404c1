#include "lib/base/range_names.h"

#include <algorithm>

namespace gpuprof::impl {

std::string_view OperatorName(std::string_view range) {
  std::size_t end = range.size();
  for (const char* field :
       {", seq = ", ", seq=", ", op_id = ", ", sizes = ", ", stashed seq", ", input_op_ids = "})
    end = std::min(end, range.find(field));
  return end > 0 ? range.substr(0, end) : range;
}

std::string_view LoopName(std::string_view range) {
  range = OperatorName(range);
  const std::size_t last = range.find_last_not_of("0123456789");
  const bool counted = last != std::string_view::npos && last > 0 && last + 1 < range.size() &&
                       (range[last] == ' ' || range[last] == '#');
  return counted ? range.substr(0, last) : range;
}

}  // namespace gpuprof::impl
