// The executable and libraries that this process has loaded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/format/schema.h"

namespace gpuprof::impl {

std::vector<ModuleInfo> LoadedModules();

// Changes whenever a library is loaded or unloaded.
std::uint64_t ModuleGeneration();

// The module that holds `address`; its path is empty if none does.
ModuleInfo ModuleAt(const void* address);

// Keeps the module that holds `address` loaded for good.
void PinModule(const void* address);

}  // namespace gpuprof::impl
