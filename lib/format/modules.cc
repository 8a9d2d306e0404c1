#include "lib/format/modules.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <filesystem>

#include "lib/base/guard.h"
#include "lib/format/build_id.h"

namespace gpuprof::impl {
namespace {

ModuleInfo Describe(const dl_phdr_info& loaded) {
  ModuleInfo module{loaded.dlpi_name, {}, loaded.dlpi_addr, UINT64_MAX, 0};
  std::error_code error;
  if (module.path.empty()) {
    module.path = std::filesystem::read_symlink("/proc/self/exe", error);
  } else if (module.path[0] != '/' && module.path.find('/') != std::string::npos) {
    module.path = std::filesystem::absolute(module.path, error);
  }
  for (int i = 0; i < loaded.dlpi_phnum; ++i) {
    const ElfW(Phdr)& header = loaded.dlpi_phdr[i];
    const std::uint64_t address = loaded.dlpi_addr + header.p_vaddr;
    if (header.p_type == PT_LOAD) {
      module.begin = std::min(module.begin, address);
      module.end = std::max(module.end, address + header.p_memsz);
    } else if (header.p_type == PT_NOTE && module.build_id.empty()) {
      module.build_id =
          BuildIdAmong({reinterpret_cast<const char*>(address), header.p_memsz}, header.p_align);
    }
  }
  return module;
}

}  // namespace

std::vector<ModuleInfo> LoadedModules() {
  std::vector<ModuleInfo> modules;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t, void* out) {
        Quietly([&] { static_cast<std::vector<ModuleInfo>*>(out)->push_back(Describe(*loaded)); });
        return 0;
      },
      &modules);
  return modules;
}

std::uint64_t ModuleGeneration() {
  std::uint64_t generation = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t, void* out) {
        *static_cast<std::uint64_t*>(out) = loaded->dlpi_adds + loaded->dlpi_subs;
        return 1;
      },
      &generation);
  return generation;
}

ModuleInfo ModuleAt(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  for (ModuleInfo& module : LoadedModules()) {
    if (module.begin <= number && number < module.end) return std::move(module);
  }
  return {};
}

void PinModule(const void* address) {
  Dl_info info{};
  link_map* module = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) != 0 &&
      *module->l_name != '\0') {
    dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

}  // namespace gpuprof::impl
