// Names what a filter or a check asks for that never occurred, so that a zero does not pass in
// silence.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// For kernels, calls or ranges: the names in the trace, sorted, if the glob matches none of them.
std::optional<std::vector<std::string>> NamesIfUnmatched(const Model& model, Kind kind,
                                                         const std::string& glob);

// These are empty if there is nothing to say.
std::string AbsentDeviceNote(const Model& model, std::int64_t device);
// Work that a range put into a graph is not in that range when the graph runs. `shapes` says which
// shapes are those of the ranges that `glob` matches.
std::string CaptureNote(const Model& model, const std::string& glob,
                        const std::vector<bool>& shapes);

// With commas between them, and a count in place of those past the first dozen.
std::string ListNumbers(const std::set<std::int64_t>& numbers);

}  // namespace gpuprof::impl
