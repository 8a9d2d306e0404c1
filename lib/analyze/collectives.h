// NCCL's collectives, from its kernels and from the ranges that NCCL or PyTorch put around its
// calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// In an imported kernel's domain, this parts the collective's name from its group.
inline constexpr char kGroupSeparator = '@';

// Tells communication from compute, and looks at each shape once.
class CollectiveKernels {
 public:
  explicit CollectiveKernels(const Model& model) : model_(model), by_shape_(model.shapes.size()) {}

  // What the kernel itself says that it does, such as "AllReduce". Empty for compute.
  std::string_view OperationOf(const Event& kernel);
  // What tells its group of ranks from the job's others. Empty if the trace does not say.
  [[nodiscard]] std::string_view GroupOf(const Event& kernel) const;

 private:
  const Model& model_;
  std::vector<std::optional<std::string_view>> by_shape_;
};

struct Collective {
  std::string_view name;  // such as "AllReduce"
  std::optional<std::int64_t> bytes;
  // Its place among the process's kernels of NCCL's, by their starts. A call may launch none, as in
  // a group of one rank.
  std::optional<std::size_t> kernel{};
  bool continues = false;  // a further kernel of a call that is listed already
};

// One process's kernels of NCCL's, and the calls behind them. It refers to no model, so it can be
// filled slice by slice.
class CollectiveLog {
 public:
  // A range around a call.
  struct Call {
    std::int64_t start, end;
    std::string_view name;  // may be empty
    std::optional<std::int64_t> bytes;
    bool selected;
    bool has_kernel = false;
  };
  using CallsByThread = std::map<std::uint32_t, std::vector<Call>>;  // in order of their starts

  struct Kernel {
    std::size_t place;
    std::string_view operation;
    std::int64_t launch_ns = 0;
    // Nothing if its launch is missing, or is a graph's, whose calls were made at its capture.
    std::optional<std::uint32_t> thread{};
    bool described = false;  // by torch.profiler, which may also give its size
    std::optional<std::int64_t> bytes{};
    bool selected = false;
  };

  void Add(const Selection& selection, const Process& process, CollectiveKernels& kernels);

  // One for each selected kernel, and for each selected call that had no kernel. Calls that were
  // grouped into one kernel are one collective.
  std::vector<Collective> Join() &&;

 private:
  void AddCalls(const Selection& selection, const Process& process);

  CallsByThread of_nccl_, of_torch_;
  std::vector<Kernel> kernels_;
};

// Whether a kernel or a range of the trace is a collective's.
bool HasCollectives(const Model& model);

}  // namespace gpuprof::impl
