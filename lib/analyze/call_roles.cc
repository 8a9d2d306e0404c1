#include "lib/analyze/call_roles.h"

#include <string_view>
#include <utility>

namespace gpuprof::impl {
namespace {

constexpr std::pair<std::string_view, CallRole> kRoles[] = {
    {"cuCtxCreate", CallRole::kCreatesContext},
    {"cuCtxSetCurrent", CallRole::kSwitchesContext},
    {"cuCtxPushCurrent", CallRole::kSwitchesContext},
    {"cuCtxPopCurrent", CallRole::kSwitchesContext},
    {"cudaSetDevice", CallRole::kSwitchesContext},
    {"cudaInitDevice", CallRole::kSwitchesContext},
    {"cuCtxDestroy", CallRole::kDestroysContext},
    {"cuDevicePrimaryCtxRetain", CallRole::kRetainsPrimaryContext},
    {"cuDevicePrimaryCtxRelease", CallRole::kReleasesPrimaryContext},
    {"cuDevicePrimaryCtxReset", CallRole::kResetsPrimaryContext},
    {"cudaDeviceReset", CallRole::kResetsPrimaryContext},
    {"cudaThreadExit", CallRole::kResetsPrimaryContext},
    {"cuLibraryLoadData", CallRole::kLoadsModule},
    {"cuLibraryLoadFromFile", CallRole::kLoadsModule},
    {"cudaLibraryLoadData", CallRole::kLoadsModule},
    {"cudaLibraryLoadFromFile", CallRole::kLoadsModule},
    {"cuModuleLoad", CallRole::kLoadsModule},
    {"cuModuleLoadData", CallRole::kLoadsModule},
    {"cuModuleLoadDataEx", CallRole::kLoadsModule},
    {"cuModuleLoadFatBinary", CallRole::kLoadsModule},
    {"cudaMallocAsync", CallRole::kAllocatesFromPool},
    {"cudaMallocFromPoolAsync", CallRole::kAllocatesFromPool},
    {"cuMemAllocAsync", CallRole::kAllocatesFromPool},
    {"cuMemAllocFromPoolAsync", CallRole::kAllocatesFromPool},
    {"cudaFree", CallRole::kFrees},
    {"cudaFreeHost", CallRole::kFrees},
    {"cudaFreeArray", CallRole::kFrees},
    {"cudaFreeMipmappedArray", CallRole::kFrees},
    {"cuMemFree", CallRole::kFrees},
    {"cuMemFreeHost", CallRole::kFrees},
    {"cuArrayDestroy", CallRole::kFrees},
    {"cuMipmappedArrayDestroy", CallRole::kFrees},
    {"cudaHostUnregister", CallRole::kUnregisters},
    {"cuMemHostUnregister", CallRole::kUnregisters},
    {"cudaGraphAddMemAllocNode", CallRole::kAddsAllocationNode},
    {"cuGraphAddMemAllocNode", CallRole::kAddsAllocationNode},
    {"cudaGraphLaunch", CallRole::kLaunchesGraph},
    {"cuGraphLaunch", CallRole::kLaunchesGraph},
    {"cuMemCreate", CallRole::kCreatesHandle},
    {"cuMemRetainAllocationHandle", CallRole::kRetainsHandle},
    {"cuMemImportFromShareableHandle", CallRole::kRetainsHandle},
    {"cuMemRelease", CallRole::kReleasesHandle},
    {"cuMemMap", CallRole::kMapsHandle},
    {"cuMemSetAccess", CallRole::kSetsAccess},
    {"cuMemUnmap", CallRole::kUnmapsHandle},
    {"cudaMemAdvise", CallRole::kAdvises},
    {"cuMemAdvise", CallRole::kAdvises},
    {"cudaMemDiscardBatchAsync", CallRole::kAdvises},
    {"cuMemDiscardBatchAsync", CallRole::kAdvises},
    {"cudaMemDiscardAndPrefetchBatchAsync", CallRole::kAdvises},
    {"cuMemDiscardAndPrefetchBatchAsync", CallRole::kAdvises},
    {"cudaStreamQuery", CallRole::kPolls},
    {"cudaEventQuery", CallRole::kPolls},
    {"cuStreamQuery", CallRole::kPolls},
    {"cuEventQuery", CallRole::kPolls},
    {"cudaMemcpyBatchAsync", CallRole::kCopiesBatch},
    {"cudaMemcpy3DBatchAsync", CallRole::kCopiesBatch},
    {"cuMemcpyBatchAsync", CallRole::kCopiesBatch},
    {"cuMemcpy3DBatchAsync", CallRole::kCopiesBatch},
};

}  // namespace

CallRole CallRoles::Read(const Event& call) const {
  const std::string_view name = PlainCallName(model_.NameOf(call));
  for (const auto& [known, role] : kRoles) {
    if (known == name) return role;
  }
  return CallRole::kOther;
}

}  // namespace gpuprof::impl
