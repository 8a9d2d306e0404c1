// NCCL's collectives, from its kernels and from the ranges that NCCL or PyTorch put around its
// calls.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// Tells communication from compute, and looks at each shape once.
class CollectiveKernels {
 public:
  explicit CollectiveKernels(const Model& model) : model_(model), by_shape_(model.shapes.size()) {}

  // What the kernel itself says that it does, such as "AllReduce". Empty for compute.
  std::string_view OperationOf(const Event& kernel);

 private:
  const Model& model_;
  std::vector<std::optional<std::string_view>> by_shape_;
};

struct Collective {
  std::string_view name;  // such as "AllReduce"
  std::optional<std::int64_t> bytes;
  const Event* kernel = nullptr;  // null for a call that launched none, as in a group of one rank
  bool continues = false;         // a further kernel of a call that is listed already
};

// One for each selected kernel of NCCL's, and for each selected call that had no kernel. Calls that
// were grouped into one kernel are one collective.
std::vector<Collective> CollectivesOf(const Selection& selection, const Process& process,
                                      CollectiveKernels& kernels);

// Whether a kernel or a range of the trace is a collective's.
bool HasCollectives(const Model& model);

}  // namespace gpuprof::impl
