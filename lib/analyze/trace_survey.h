// A first pass over every chunk of a large trace, for what no slice can tell alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/analyze/chunk_index.h"

namespace gpuprof::impl {

struct TraceSurvey {
  // By the name, the demangled and the short name of a shape: a place in `kernel_names`.
  std::map<std::tuple<std::string, std::string, std::string>, std::uint32_t, std::less<>> kernels;
  std::vector<KernelName> kernel_names;  // whose short names tell all of the trace's kernels apart
  std::set<std::int64_t> streams;        // with GPU work
  bool has_body_work = false;            // in a graph's conditional nodes
  bool has_tokens = false;               // ranges whose parents are on other threads

  // In place of NameShapes, for a model with some of the trace's records.
  void NameShapes(Model& model) const;
};

// Also checks each chunk against its head, which then need not be done again. Calls `progress` with
// the number of chunks so far, from one thread at a time. Throws what ChunkFetcher throws.
TraceSurvey SurveyChunks(ChunkIndex& index, std::size_t threads,
                         absl::FunctionRef<void(std::size_t)> progress);

}  // namespace gpuprof::impl
