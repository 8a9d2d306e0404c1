#include "lib/record/sources/calls/kernel_inspector.h"

#include <algorithm>
#include <string_view>

#include "lib/record/sources/facts/device_launches.h"

namespace gpuprof::impl {
namespace {

// CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, which older headers lack.
constexpr int kLaunchCarveOut = 14;

}  // namespace

KernelLaunch LaunchOf(const cuLaunchKernelEx_params& launch, CUcontext context) {
  if (launch.config == nullptr) return {};
  const CUlaunchConfig& config = *launch.config;
  const auto is_carve_out = [](const CUlaunchAttribute& attribute) {
    return static_cast<int>(attribute.id) == kLaunchCarveOut;
  };
  return {launch.f, context, config.blockDimX * config.blockDimY * config.blockDimZ,
          config.sharedMemBytes,
          config.attrs != nullptr &&
              std::any_of(config.attrs, config.attrs + config.numAttrs, is_carve_out)};
}

KernelLaunch LaunchOf(const CUDA_KERNEL_NODE_PARAMS& node) {
  return {node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern), nullptr,
          node.blockDimX * node.blockDimY * node.blockDimZ, node.sharedMemBytes};
}

void KernelInspector::OnAttach(bool cuda_had_started) {
  modules_unseen_ = cuda_had_started;
  ForgetAnswers();
}

void KernelInspector::OnSetAttribute(const CUpti_CallbackData& call) {
  std::uint64_t kernel = 0;
  int attribute = 0;
  int value = 0;
  if (std::string_view(call.functionName) == "cuFuncSetAttribute") {
    const auto& set = *static_cast<const cuFuncSetAttribute_params*>(call.functionParams);
    std::tie(kernel, attribute, value) =
        std::tuple(reinterpret_cast<std::uintptr_t>(set.hfunc), set.attrib, set.value);
  } else {
    const auto& set = *static_cast<const cuKernelSetAttribute_params*>(call.functionParams);
    std::tie(kernel, attribute, value) =
        std::tuple(reinterpret_cast<std::uintptr_t>(set.kernel), set.attrib, set.val);
  }
  if (attribute != CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return;
  const std::uint64_t setting = kernel << 8 | static_cast<std::uint8_t>(value);
  if (carve_outs_[kernel / 16 % carve_outs_.size()].exchange(setting) != setting) ForgetAnswers();
}

std::uint32_t KernelInspector::ResidentBlocks(const KernelLaunch& launch) const {
  CUdevice device = 0;
  int multiprocessors = 0;
  int blocks = 0;
  const bool answered =
      !launch.own_carve_out && queries_.current_device(&device) &&
      queries_.device_attribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                device) &&
      queries_.blocks_per_sm(&blocks, launch.function, static_cast<int>(launch.block_threads),
                             launch.dynamic_shared_bytes);
  return answered ? static_cast<std::uint32_t>(blocks * multiprocessors) : 0;
}

std::optional<std::uint32_t> KernelInspector::LocalBytes(CUfunction function) const {
  constexpr CUfunction_attribute kLocalSize = CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
  int bytes = 0;
  if (queries_.function_attribute(&bytes, kLocalSize, function)) return bytes;
  CUdevice device = 0;
  const bool answered =
      queries_.current_device(&device) &&
      queries_.kernel_attribute(&bytes, kLocalSize, reinterpret_cast<CUkernel>(function), device);
  return answered ? std::optional<std::uint32_t>(bytes) : std::nullopt;
}

bool KernelInspector::HasDeviceRuntime(CUfunction function) const {
  CUmodule module = nullptr;
  if (!queries_.function_module(&module, function)) {
    CUfunction loaded = nullptr;
    if (!queries_.kernel_function(&loaded, reinterpret_cast<CUkernel>(function))) return false;
    if (!queries_.function_module(&module, loaded)) return false;
  }
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  return queries_.module_variable(&address, &bytes, module, kDeviceRuntimeVariable);
}

const KernelFacts* KernelInspector::Ask(const KernelLaunch& launch, const char* name) {
  const RelaxedCaptureMode relaxed(queries_);
  const bool named = name != nullptr || queries_.function_name(&name, launch.function) ||
                     queries_.kernel_name(&name, reinterpret_cast<CUkernel>(launch.function));
  if (!named || name == nullptr) return nullptr;
  const KernelFacts* kernel =
      facts_.kernels.Intern({name, launch.block_threads, launch.dynamic_shared_bytes,
                             ResidentBlocks(launch), LocalBytes(launch.function)});
  if (modules_unseen_ && HasDeviceRuntime(launch.function))
    facts_.device_launchers.Intern(kernel->name);
  return kernel;
}

const KernelFacts* KernelInspector::LookUp(const KernelLaunch& launch, const char* name,
                                           Memo& memo) {
  constexpr std::size_t kMaxKnown = 1 << 14;
  if (launch.function == nullptr) return nullptr;
  const std::uint64_t generation = generation_.load(std::memory_order_acquire);
  if (memo.generation != generation || memo.known.size() >= kMaxKnown) {
    memo = {};
    memo.generation = generation;
  }
  auto known = memo.known.find(launch);
  if (known == memo.known.end()) known = memo.known.emplace(launch, Ask(launch, name)).first;
  memo.RecentFor(launch) = {launch, known->second};
  return known->second;
}

}  // namespace gpuprof::impl
