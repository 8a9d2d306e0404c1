// What an nsys export says of its processes: their names, threads, devices and streams.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "lib/convert/sqlite.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

// The table StringIds.
class NsysStrings {
 public:
  explicit NsysStrings(Database& database);
  // The string whose id is in `column`; empty if there is none.
  [[nodiscard]] std::string_view Of(const Database::Row& row, const char* column) const;

 private:
  absl::flat_hash_map<std::int64_t, std::string> by_id_;
};

// By a global id without its thread.
using NsysProcesses = std::map<std::int64_t, ProcessInfo*>;

// Each must have its pid already.
void DescribeNsysProcesses(Database& database, const NsysStrings& strings,
                           const NsysProcesses& processes);

}  // namespace gpuprof::impl
