#include "tests/generator/cuda/workbench.h"

#include <stdexcept>
#include <vector>

#include "tests/generator/cuda/check.h"

namespace gpuprof::generator {
namespace {

constexpr int kMaxLoops = 256;
constexpr std::size_t kCounterBytes = (kKernelCount + kMaxLoops) * sizeof(unsigned);
// A batch and the rows of a pitched copy leave gaps, so that CUDA cannot join them.
constexpr std::size_t kStride = 2 * kMaxCopyBytes;
constexpr std::size_t kAreaBytes = kMaxBatch * kStride;
static_assert(kPitchedRows <= kMaxBatch);

template <class T>
T* OnDevice(std::size_t bytes) {
  void* memory = nullptr;
  MUST(cudaMalloc(&memory, bytes));
  MUST(cudaMemset(memory, 0, bytes));
  return static_cast<T*>(memory);
}

char* Pinned(std::size_t bytes) {
  void* memory = nullptr;
  MUST(cudaMallocHost(&memory, bytes));
  return static_cast<char*>(memory);
}

bool HasClusters() {
  int has = 0;
  MUST(cudaDeviceGetAttribute(&has, cudaDevAttrClusterLaunch, 0));
  return has != 0;
}

CUdeviceptr Address(const char* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

void LaunchByDriver(const Work& work, const cudaLaunchConfig_t& config, void** arguments) {
  cudaFunction_t function = nullptr;
  MUST(cudaGetFuncBySymbol(&function, AddressOf(work.kernel)));
  CUlaunchConfig own{};
  own.gridDimX = config.gridDim.x;
  own.gridDimY = config.gridDim.y;
  own.blockDimX = config.blockDim.x;
  own.gridDimZ = own.blockDimY = own.blockDimZ = 1;
  own.sharedMemBytes = static_cast<unsigned>(config.dynamicSmemBytes);
  own.hStream = config.stream;
  if (work.way == Way::kDriverExtended)
    return MUST(cuLaunchKernelEx(&own, function, arguments, nullptr));
  MUST(cuLaunchKernel(function, own.gridDimX, own.gridDimY, 1, own.blockDimX, 1, 1,
                      own.sharedMemBytes, own.hStream, arguments, nullptr));
}

void CopyAsBatch(const Workbench::Transfer& transfer, std::size_t count, cudaStream_t stream) {
  std::vector<void*> to;
  std::vector<const void*> from;
  for (std::size_t i = 0; i < count; ++i) {
    to.push_back(transfer.to + i * kStride);
    from.push_back(transfer.from + i * kStride);
  }
  std::vector<std::size_t> sizes(count, transfer.bytes);
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  std::size_t first = 0;
  MUST(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), count, &attributes, &first, 1,
                            stream));
}

}  // namespace

void CUDART_CB DoNothing(void*) {}

Workbench::Workbench()
    : counters_(OnDevice<unsigned>(kCounterBytes)),
      device_(OnDevice<char>(2 * kAreaBytes)),
      pinned_(Pinned(kAreaBytes)),
      pageable_(std::make_unique<char[]>(kMaxCopyBytes)),
      has_clusters_(HasClusters()) {
  MUST(cudaDeviceSynchronize());
}

KernelArguments Workbench::ArgumentsOf(const Work& launch) const {
  KernelArguments arguments{};
  arguments.counter = counters_ + launch.kernel;
  arguments.spin_us = launch.spin_us;
  return arguments;
}

cudaLaunchConfig_t Workbench::ConfigOf(const Work& launch, cudaStream_t stream, int tag) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(2, static_cast<unsigned>(tag));
  config.blockDim = dim3(static_cast<unsigned>(launch.block));
  config.dynamicSmemBytes = static_cast<std::size_t>(launch.shared_bytes);
  config.stream = stream;
  return config;
}

Workbench::Transfer Workbench::TransferOf(const Work& work) const {
  const auto bytes = static_cast<std::size_t>(work.bytes);
  char* host = work.pageable ? pageable_.get() : pinned_;
  if (work.direction == Direction::kHostToDevice)
    return {device_, host, bytes, cudaMemcpyHostToDevice};
  if (work.direction == Direction::kDeviceToHost)
    return {host, device_, bytes, cudaMemcpyDeviceToHost};
  return {device_ + kAreaBytes, device_, bytes, cudaMemcpyDeviceToDevice};
}

void Workbench::Launch(const Work& work, cudaStream_t stream, int tag) const {
  KernelArguments argument = ArgumentsOf(work);
  void* arguments[] = {&argument};
  cudaLaunchConfig_t config = ConfigOf(work, stream, tag);
  const void* kernel = AddressOf(work.kernel);
  cudaLaunchAttribute cluster{};
  switch (work.way) {
    case Way::kChevrons:
      LaunchWithChevrons(work.kernel, config, argument);
      return MUST(cudaGetLastError());
    case Way::kCluster:
      cluster.id = cudaLaunchAttributeClusterDimension;
      cluster.val.clusterDim = {config.gridDim.x, 1, 1};
      config.attrs = &cluster;
      config.numAttrs = has_clusters_ ? 1 : 0;
      [[fallthrough]];
    case Way::kExtended:
      return MUST(cudaLaunchKernelExC(&config, kernel, arguments));
    case Way::kCooperative:
      return MUST(cudaLaunchCooperativeKernel(kernel, config.gridDim, config.blockDim, arguments,
                                              config.dynamicSmemBytes, stream));
    case Way::kDriver:
    case Way::kDriverExtended:
      return LaunchByDriver(work, config, arguments);
    case Way::kRefused:
      cudaLaunchKernel(kernel, config.gridDim, dim3(2048), arguments, 0, stream);
      if (const cudaError_t error = cudaGetLastError(); IsGpuFault(error)) MUST(error);
      return;
    default:
      return MUST(cudaLaunchKernel(kernel, config.gridDim, config.blockDim, arguments,
                                   config.dynamicSmemBytes, stream));
  }
}

void Workbench::Copy(const Work& work, cudaStream_t stream) const {
  const Transfer transfer = TransferOf(work);
  const auto [to, from, bytes, kind] = transfer;
  switch (work.way) {
    case Way::kBlocking:
      return MUST(cudaMemcpy(to, from, bytes, kind));
    case Way::kDriverAsync:
      return MUST(cuMemcpyAsync(Address(to), Address(from), bytes, stream));
    case Way::kPitched:
      return MUST(cudaMemcpy2DAsync(to, kStride, from, kStride, bytes / kPitchedRows, kPitchedRows,
                                    kind, stream));
    case Way::kBatch:
      return CopyAsBatch(transfer, static_cast<std::size_t>(work.times), stream);
    default:
      return MUST(cudaMemcpyAsync(to, from, bytes, kind, stream));
  }
}

void Workbench::Set(const Work& work, cudaStream_t stream) const {
  const auto [to, from, bytes, kind] = TransferOf(work);
  switch (work.way) {
    case Way::kBlocking:
      return MUST(cudaMemset(to, 1, bytes));
    case Way::kDriverAsync:
      return MUST(cuMemsetD32Async(Address(to), 1, bytes / 4, stream));
    case Way::kPitched:
      return MUST(cudaMemset2DAsync(to, kStride, 1, bytes / kPitchedRows, kPitchedRows, stream));
    default:
      return MUST(cudaMemsetAsync(to, 1, bytes, stream));
  }
}

void Workbench::Submit(const Work& work, cudaStream_t stream, int tag) const {
  if (work.kind == Work::kCopy) return Copy(work, stream);
  if (work.kind == Work::kMemset) return Set(work, stream);
  if (work.kind == Work::kHostFunction) return MUST(cudaLaunchHostFunc(stream, DoNothing, nullptr));
  if (work.kind == Work::kScratchMemory) {
    void* memory = nullptr;
    MUST(cudaMallocAsync(&memory, static_cast<std::size_t>(work.bytes), stream));
    return MUST(cudaFreeAsync(memory, stream));
  }
  for (int i = 0; i < work.times; ++i) Launch(work, stream, tag);
}

void Workbench::Touch(void* memory, std::size_t bytes, cudaStream_t stream, int tag) const {
  Work work;
  work.kernel = kTouchKernel;
  work.block = 256;
  KernelArguments arguments = ArgumentsOf(work);
  arguments.memory = static_cast<char*>(memory);
  arguments.bytes = bytes;
  LaunchWithChevrons(work.kernel, ConfigOf(work, stream, tag), arguments);
  MUST(cudaGetLastError());
}

unsigned* Workbench::NewLoopCounter() {
  if (loops_ == kMaxLoops) throw std::length_error("The program has too many loops.");
  return counters_ + kKernelCount + loops_++;
}

void Workbench::Collect(KernelCounts& counts) {
  MUST(cudaDeviceSynchronize());
  KernelCounts own{};
  MUST(cudaMemcpy(own.data(), counters_, sizeof own, cudaMemcpyDeviceToHost));
  for (std::size_t i = 0; i < own.size(); ++i) counts[i] += own[i];
  MUST(cudaMemset(counters_, 0, kCounterBytes));
  MUST(cudaDeviceSynchronize());
  loops_ = 0;
}

}  // namespace gpuprof::generator
