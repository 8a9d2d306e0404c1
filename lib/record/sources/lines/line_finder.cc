#include "lib/record/sources/lines/line_finder.h"

#include <cstdlib>
#include <cstring>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// Most of the libraries' cubins have none, and are large.
bool HasLineTable(std::string_view cubin) {
  constexpr std::string_view kSection = ".debug_line";
  return memmem(cubin.data(), cubin.size(), kSection.data(), kSection.size()) != nullptr;
}

}  // namespace

bool LineFinder::Keep(std::string_view cubin, std::uint64_t most_bytes) {
  if (!HasLineTable(cubin)) return true;
  CUpti_GetCubinCrcParams crc{CUpti_GetCubinCrcParamsSize, cubin.size(), cubin.data(), 0};
  if (perf_->Invoke("cuptiGetCubinCrc", &crc) != CUPTI_SUCCESS) return false;
  const MutexLock lock(mutex_);
  if (cubins_.count(crc.cubinCrc) != 0) return true;
  if (bytes_ + cubin.size() > most_bytes) return false;
  bytes_ += cubin.size();
  cubins_.emplace(crc.cubinCrc, cubin);
  return true;
}

// A copy is never changed or removed, so it can be read without the lock.
const std::string* LineFinder::CubinOf(std::uint64_t crc) const {
  const MutexLock lock(mutex_);
  const auto cubin = cubins_.find(crc);
  return cubin == cubins_.end() ? nullptr : &cubin->second;
}

void LineFinder::Resolve(const PcRecord& pc, SourceLine& place) const {
  place.function = pc.function == nullptr ? "" : pc.function;
  const std::string* cubin = CubinOf(pc.cubin_crc);
  if (cubin == nullptr) return;
  CUpti_GetSassToSourceCorrelationParams ask{};
  ask.size = CUpti_GetSassToSourceCorrelationParamsSize;
  ask.cubin = cubin->data();
  ask.cubinSize = cubin->size();
  ask.functionName = place.function.c_str();
  ask.pcOffset = pc.offset;
  if (perf_->Invoke("cuptiGetSassToSourceCorrelation", &ask) != CUPTI_SUCCESS) return;
  using Owned = std::unique_ptr<char, void (*)(void*)>;
  const Owned file(ask.fileName, &std::free);
  const Owned folder(ask.dirName, &std::free);
  if (file == nullptr || ask.lineNumber == 0) return;
  const bool in_folder = folder != nullptr && *folder != '\0' && !StartsWith(file.get(), "/");
  place.file = in_folder ? std::string(folder.get()) + "/" + file.get() : file.get();
  place.line = ask.lineNumber;
}

const SourceLine& LineFinder::Find(const PcRecord& pc) {
  // The program's code bounds this, unless it compiles kernels without end.
  constexpr std::size_t kMostRemembered = 1 << 17;
  if (found_.size() >= kMostRemembered) found_.clear();
  const auto [entry, added] = found_.try_emplace({pc.cubin_crc, pc.function_index, pc.offset});
  if (added) Resolve(pc, entry->second);
  return entry->second;
}

}  // namespace gpuprof::impl
