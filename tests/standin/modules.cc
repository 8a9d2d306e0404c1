// Modules, and what the driver says of their kernels.

#include <cuda.h>
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>

#include "tests/standin/api_call.h"

namespace standin {
namespace {

template <class T>
void Append(const T& value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// A header, three sections' headers, a symbol table and its names.
std::string MakeCubin(const std::vector<std::string>& functions) {
  std::string symbols(sizeof(Elf64_Sym), '\0');
  std::string names(1, '\0');
  for (const std::string& function : functions) {
    Elf64_Sym symbol{};
    symbol.st_name = static_cast<Elf64_Word>(names.size());
    symbol.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
    Append(symbol, symbols);
    names += function + '\0';
  }
  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_shoff = sizeof header;
  header.e_shnum = 3;
  const std::size_t symbols_at = sizeof header + header.e_shnum * sizeof(Elf64_Shdr);
  std::string cubin;
  Append(header, cubin);
  Append(Elf64_Shdr{}, cubin);
  Append(Elf64_Shdr{0, SHT_SYMTAB, 0, 0, symbols_at, symbols.size(), 2, 0, 0, 0}, cubin);
  Append(Elf64_Shdr{0, SHT_STRTAB, 0, 0, symbols_at + symbols.size(), names.size(), 0, 0, 0, 0},
         cubin);
  return cubin + symbols + names;
}

std::mutex modules_mutex;

std::set<std::string>& WithDeviceRuntime() {
  static auto& kernels = *new std::set<std::string>{"with_device_runtime"};
  return kernels;
}

const Function& FunctionAt(CUfunction function) {
  return *reinterpret_cast<const Function*>(function);
}

}  // namespace

void LoadModule(const std::vector<std::string>& functions) {
  const ApiCall call("cuModuleLoadData");
  if (std::count(functions.begin(), functions.end(), "__cudaCDP2LaunchDeviceV2") > 0) {
    const std::lock_guard lock(modules_mutex);
    WithDeviceRuntime().insert(functions.begin(), functions.end());
  }
  const std::string cubin = MakeCubin(functions);
  CUpti_ModuleResourceData module{1, cubin.size(), cubin.data()};
  NotifyResource(CUPTI_CBID_RESOURCE_MODULE_LOADED, &module);
}

void UnloadModule() {
  const ApiCall call("cuModuleUnload");
  NotifyResource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
}

}  // namespace standin

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int,
                                                     size_t) {
  *blocks = standin::FunctionAt(function).blocks_per_sm;
  return static_cast<CUresult>(standin::Enter(__func__));
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (attribute != CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
  *value = standin::FunctionAt(function).local_bytes;
  return static_cast<CUresult>(standin::Enter(__func__));
}
CUresult cuFuncGetName(const char** name, CUfunction function) {
  *name = standin::FunctionAt(function).name.c_str();
  return CUDA_SUCCESS;
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  *module = reinterpret_cast<CUmodule>(function);
  return CUDA_SUCCESS;
}
// The device runtime's variables are in the modules that launch kernels, and in that of a kernel
// called "with_device_runtime".
CUresult cuModuleGetGlobal(CUdeviceptr*, size_t*, CUmodule module, const char*) {
  const std::string& kernel = standin::FunctionAt(reinterpret_cast<CUfunction>(module)).name;
  const std::lock_guard lock(standin::modules_mutex);
  const bool has = standin::WithDeviceRuntime().count(kernel) > 0;
  return has ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
