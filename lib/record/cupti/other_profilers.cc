#include "lib/record/cupti/other_profilers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <utility>

#include "lib/base/text.h"
#include "lib/format/modules.h"

namespace gpuprof::impl {
namespace {

constexpr std::pair<const char*, const char*> kToolLibraries[] = {
    {"/libToolsInjection64", "Nsight Systems"},
    {"/libcuda-injection", "Nsight Compute"},
    {"/libsanitizer-collection", "compute-sanitizer"},
};

void* advertisement = nullptr;

}  // namespace

std::string OwnName() { return ("gpuprof in " + ModuleAt(&advertisement).path).substr(0, 240); }

void AdvertiseProfiling(bool attached) {
  if (advertisement != nullptr) munmap(std::exchange(advertisement, nullptr), 1);
  const int fd = attached ? memfd_create(OwnName().c_str(), MFD_CLOEXEC) : -1;
  if (fd < 0) return;
  void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
  if (page != MAP_FAILED) advertisement = page;
  close(fd);
}

std::string FindOtherProfiler() {
  const std::string own = OwnName();
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    for (const auto& [library, tool] : kToolLibraries) {
      if (Contains(line, library)) return tool;
    }
    if (const std::size_t at = line.find("memfd:gpuprof in "); at != std::string::npos) {
      const std::size_t name_at = line.find(':', at) + 1;
      std::string name = line.substr(name_at, line.rfind(" (deleted)") - name_at);
      if (name != own) return name;
    }
  }
  return {};
}

}  // namespace gpuprof::impl
