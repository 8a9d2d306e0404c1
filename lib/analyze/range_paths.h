// The names of all the ranges around a record, from the outermost to the innermost.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "lib/analyze/visit.h"

namespace gpuprof::impl {

// Fastest when asked in the order of a visit.
class RangePaths {
 public:
  explicit RangePaths(const Model& model) : model_(model) {}

  // Empty for a record in no range, and null if its ranges are unknown. The list lasts until the
  // next call, and its names as long as this object. They are spelled as in range_tree.
  const std::vector<std::string_view>* Of(const RecordPlace& place);

 private:
  std::string_view NameOfRange(const RangeEvent& range);

  const Model& model_;
  absl::node_hash_map<std::pair<std::uint32_t, std::uint32_t>, std::string> names_in_domains_;

  const Process* process_ = nullptr;
  bool ranges_known_ = false;  // in that process
  std::uint32_t node_ = kNone;
  std::vector<std::string_view> path_;  // of that node
};

}  // namespace gpuprof::impl
