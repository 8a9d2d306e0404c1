// Kernels and graphs that are launched from the device leave no record. The only sign of them is
// in the code of the module that launches them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuprof::impl {

// A variable that a module has if it was linked with the device runtime.
inline constexpr char kDeviceRuntimeVariable[] = "__CNPRT_VERSION_NUMBER__";

// All the functions of a cubin that refers to a device-side launch, since any may reach it through
// a pointer; none for another cubin, or for bytes that are no cubin.
std::vector<std::string> FunctionsThatMayLaunch(std::string_view cubin);

}  // namespace gpuprof::impl
