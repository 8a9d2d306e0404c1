#include "tests/generator/standin/standin_work.h"

#include <cupti_activity.h>

#include <algorithm>
#include <string>

#include "tests/generator/backend.h"

namespace gpuprof::generator {
namespace {

// Mangled, as nvcc would.
const std::vector<std::string>& Symbols() {
  static const std::vector<std::string> symbols = [] {
    std::vector<std::string> made;
    for (int kernel = 0; kernel < kKernelCount; ++kernel) {
      const std::string name = NameOf(static_cast<Kernel>(kernel));
      const bool is_c = kernel == kCopyNamedKernel || kernel == kMemsetNamedKernel ||
                        kernel >= kFirstModuleKernel;
      made.push_back(is_c ? name : "_Z" + std::to_string(name.size()) + name + "Pj");
    }
    made[kTemplateKernel] = "_ZN6shapes9templatedILi3EEEvPj";
    return made;
  }();
  return symbols;
}

const char* LaunchCallOf(Way way) {
  switch (way) {
    case Way::kExtended:
    case Way::kCluster:
      return "cudaLaunchKernelExC";
    case Way::kCooperative:
      return "cudaLaunchCooperativeKernel";
    case Way::kDriver:
      return "cuLaunchKernel";
    case Way::kDriverExtended:
      return "cuLaunchKernelEx";
    default:
      return "cudaLaunchKernel";
  }
}

const char* TransferCallOf(const Work& work) {
  const bool copies = work.kind == Work::kCopy;
  switch (work.way) {
    case Way::kBlocking:
      return copies ? "cudaMemcpy" : "cudaMemset";
    case Way::kDriverAsync:
      return copies ? "cuMemcpyAsync" : "cuMemsetD32Async";
    case Way::kBatch:
      return "cudaMemcpyBatchAsync";
    default:
      return copies ? "cudaMemcpyAsync" : "cudaMemsetAsync";
  }
}

int CopyKindOf(Direction direction) {
  if (direction == Direction::kHostToDevice) return CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  if (direction == Direction::kDeviceToHost) return CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  return CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
}

standin::Node::Type TypeOf(Work::Kind kind) {
  switch (kind) {
    case Work::kKernel:
      return standin::Node::kKernel;
    case Work::kCopy:
    case Work::kMemset:
      return standin::Node::kTransfer;
    case Work::kHostFunction:
      return standin::Node::kHost;
    case Work::kChild:
      return standin::Node::kChild;
    case Work::kScratchMemory:
      return standin::Node::kMemory;
    default:
      return standin::Node::kConditional;
  }
}

}  // namespace

standin::Kernel StandinKernel(const Work& launch, int tag) {
  standin::Kernel kernel;
  kernel.name = Symbols()[launch.kernel].c_str();
  kernel.duration_ns = 1500 + 100 * launch.kernel + 1000 * launch.spin_us;
  kernel.holds = true;
  kernel.call = LaunchCallOf(launch.way);
  kernel.result = launch.way == Way::kRefused ? 1 : 0;
  kernel.grid = {2, tag, 1};
  kernel.block = {launch.block, 1, 1};
  kernel.dynamic_shared_bytes = launch.shared_bytes;
  kernel.registers = launch.kernel == kHeavyKernel ? 64 : 16;
  kernel.local_bytes = launch.kernel == kTemplateKernel ? 256 : 0;
  // The limits of an H100's multiprocessor: blocks, threads, registers and shared memory.
  kernel.blocks_per_sm =
      std::min({32, 2048 / launch.block, 65536 / (kernel.registers * launch.block),
                233472 / (launch.shared_bytes + 1024)});
  if (launch.way == Way::kCluster) {
    kernel.cluster_blocks = 2;
    kernel.max_clusters = standin::kMultiprocessors / 2;
  }
  return kernel;
}

standin::Kernel StandinKernel(Kernel kernel, int tag) {
  Work launch;
  launch.kernel = kernel;
  return StandinKernel(launch, tag);
}

standin::Transfer StandinTransfer(const Work& work) {
  const int host =
      work.pageable ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  const int device = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  standin::Transfer transfer;
  transfer.kind = work.kind == Work::kCopy ? CopyKindOf(work.direction) : 0;
  transfer.copies = static_cast<std::uint64_t>(work.times);
  transfer.bytes = static_cast<std::uint64_t>(work.bytes * work.times);
  transfer.call = TransferCallOf(work);
  transfer.source_memory = work.direction == Direction::kHostToDevice ? host : device;
  transfer.target_memory = work.direction == Direction::kDeviceToHost ? host : device;
  transfer.holds = true;
  return transfer;
}

std::vector<standin::Node> StandinNodes(const std::vector<Work>& nodes) {
  std::vector<standin::Node> made;
  for (const Work& work : nodes) {
    standin::Node& node = made.emplace_back();
    node.type = TypeOf(work.kind);
    node.kernel = StandinKernel(work, kNoTag);
    node.transfer = StandinTransfer(work);
    node.body = StandinNodes(work.body);
    node.iterations = work.times;
    if (work.kind == Work::kWhile)
      node.body.emplace_back().kernel = StandinKernel(kSteerKernel, kNoTag);
  }
  return made;
}

Kernel KernelOf(const standin::Kernel& kernel) {
  return static_cast<Kernel>(std::find(Symbols().begin(), Symbols().end(), kernel.name) -
                             Symbols().begin());
}

}  // namespace gpuprof::generator
