// What a program gives the GPU to do, on a stream or as the nodes of a graph.
#pragma once

#include <gpuprof/records.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace gpuprof::generator {

// Each kernel adds one to its own counter whenever it runs.
enum Kernel {
  kPlainKernel,
  kTemplateKernel,   // uses local memory
  kHeavyKernel,      // uses many registers
  kCopyNamedKernel,  // these two are named like the driver's own
  kMemsetNamedKernel,
  kSteerKernel,  // ends the body of a loop; this one and the rest each have one purpose
  kTouchKernel,
  kParentKernel,
  kChildKernel,
  kRelayKernel,
  kRelayedKernel,
  kFirstModuleKernel,
  kKernelCount = kFirstModuleKernel + 6
};
using KernelCounts = std::array<std::uint32_t, kKernelCount>;

// Without namespace, template arguments and parameters.
std::string NameOf(Kernel kernel);

// A program's streams.
enum Stream {
  kDefaultStream,
  kPerThreadStream,
  kBlockingStream,
  kNonBlockingStream,
  kRenewedStream,  // is destroyed and made again
  kOtherContextStream,
  kStreamCount
};

enum class Way {
  // To launch a kernel.
  kChevrons,
  kRuntime,
  kExtended,
  kCluster,
  kCooperative,
  kDriver,
  kDriverExtended,
  kRefused,  // with too large a block, so that the call fails
  // To copy or set memory.
  kAsync,
  kBlocking,
  kDriverAsync,
  kPitched,
  kBatch
};

inline constexpr std::int64_t kMaxCopyBytes = 64 << 10;
inline constexpr int kMaxBatch = 8;
inline constexpr int kPitchedRows = 4;

struct Work {
  enum Kind { kKernel, kCopy, kMemset, kHostFunction, kChild, kIf, kWhile, kScratchMemory };

  Kind kind = kKernel;
  Way way = Way::kRuntime;
  int times = 1;  // launches in a row, copies in a batch, or runs of the body

  Kernel kernel = kPlainKernel;
  int block = 32;
  int shared_bytes = 0;
  int spin_us = 0;

  Direction direction =
      Direction::kDeviceToDevice;  // for a memset, to the host means pinned memory
  bool pageable = false;
  std::int64_t bytes = 0;

  std::vector<Work> body;
};

// Whether none has a body.
bool IsFlat(const std::vector<Work>& nodes);

std::string TextOf(const Work& work);
std::string TextOf(const std::vector<Work>& nodes);
const char* NameOf(Direction direction);

}  // namespace gpuprof::generator
