#include "lib/analyze/model.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "lib/base/text.h"
#include "lib/symbolize/library_code.h"

namespace gpuprof::impl {
namespace {

// The reader sorts a process's threads, streams and symbols by their keys.
template <class T, class Key>
absl::Span<const T> WithKey(const std::vector<T>& sorted, Key T::*key, Key wanted) {
  const T* all_end = sorted.data() + sorted.size();
  const T* first = std::partition_point(sorted.data(), all_end,
                                        [&](const T& item) { return item.*key < wanted; });
  return absl::MakeConstSpan(first, std::partition_point(first, all_end, [&](const T& item) {
                               return item.*key == wanted;
                             }));
}

}  // namespace

const Array<Event>& Process::Narrow(Kind kind) const {
  switch (kind) {
    case Kind::kKernel:
      return kernels;
    case Kind::kCopy:
      return copies;
    case Kind::kMemset:
      return memsets;
    case Kind::kCall:
      return calls;
    case Kind::kSync:
      return syncs;
    case Kind::kCapture:
      return captures;
    default:
      return other_narrow[IndexOf(kind)];
  }
}

const Array<MemoryEvent>& Process::Wide(Kind kind) const {
  switch (kind) {
    case Kind::kAllocation:
      return allocations;
    case Kind::kUm:
      return um;
    case Kind::kLabel:
      return labels;
    case Kind::kCallSite:
      return call_sites;
    default:
      return other_wide[IndexOf(kind)];
  }
}

const DeviceInfo* Process::Device(std::uint32_t id) const {
  for (const DeviceInfo& device : info.devices) {
    if (device.id == id) return &device;
  }
  return nullptr;
}

const ModuleInfo* Process::ModuleAt(std::uint64_t address) const {
  for (const ModuleInfo& module : info.modules) {
    if (module.begin <= address && address < module.end) return &module;
  }
  return nullptr;
}

std::string Process::Label() const {
  return info.rank ? absl::StrCat("rank ", *info.rank) : absl::StrCat("process ", info.pid);
}

std::string Process::ThreadLabel(std::uint32_t thread) const {
  for (const ThreadInfo& known : WithKey(info.threads, &ThreadInfo::id, thread)) {
    if (!known.name.empty()) return absl::StrCat(known.name, " (", thread, ")");
  }
  return absl::StrCat("thread ", thread);
}

std::string Process::StreamLabel(std::uint32_t stream) const {
  for (const StreamInfo& known : WithKey(info.streams, &StreamInfo::id, stream)) {
    if (!known.name.empty()) return absl::StrCat("stream ", stream, " (", known.name, ")");
  }
  return absl::StrCat("stream ", stream);
}

std::uint16_t TraitsOfCall(std::string_view name) {
  name = PlainCallName(name);
  // From CUDA 13, <<<...>>> calls __cudaLaunchKernel.
  if (StartsWith(name, "__")) name.remove_prefix(2);
  if (!StartsWith(name, "cu")) return 0;
  name.remove_prefix(StartsWith(name, "cuda") ? 4 : 2);
  if (name == "GraphLaunch") return kLaunches | kLaunchesGraph;
  if (StartsWith(name, "Launch") && !Contains(name, "HostFunc")) return kLaunches;
  if (name == "DeviceSynchronize" || name == "CtxSynchronize" || name == "ThreadSynchronize")
    return kBlocks | kDrainsContext;
  if (name == "StreamWaitEvent") return kJoinsStreams;
  if (StartsWith(name, "GraphInstantiate")) return kInstantiatesGraph;
  if (StartsWith(name, "GraphConditionalHandleCreate")) return kMakesCondition;
  if (StartsWith(name, "Memcpy"))
    return Contains(name, "Async") ? kCopiesMemory : kCopiesMemory | kBlocks;
  if (StartsWith(name, "Memset")) return kSetsMemory;
  if (Contains(name, "Synchronize")) return kBlocks;
  if (StartsWith(name, "Mem") && Contains(name, "Prefetch")) return kPrefetches;
  if (StartsWith(name, "StreamBeginCapture")) return kBeginsCapture;
  return name == "StreamEndCapture" ? kEndsCapture : 0;
}

std::string Model::RangeName(const Event& range) const {
  const std::string& domain = names[ShapeOf(range).domain];
  return domain.empty() ? NameOf(range) : absl::StrCat(domain, ":", NameOf(range));
}

InlinedFrames Model::FramesAt(const Process& process, std::uint64_t address) const {
  const auto symbols = WithKey(process.info.symbols, &SymbolInfo::address, address);
  if (!symbols.empty()) return {{symbols[0].function, symbols[0].file, symbols[0].line, ""}};
  const ModuleInfo* module = process.ModuleAt(address);
  if (module == nullptr) return {{Hex(address), "", 0, ""}};
  InlinedFrames frames = resolver ? resolver(*module, address) : InlinedFrames(1);
  for (CodeLocation& frame : frames) {
    if (!frame.function.empty()) continue;
    frame.function =
        absl::StrCat(std::string(FileName(module->path)), "+", Hex(address - module->bias));
  }
  return frames;
}

CodeLocation Model::Locate(const Process& process, std::uint64_t address) const {
  const InlinedFrames frames = FramesAt(process, address);
  return *std::max_element(frames.begin(), frames.end(),
                           [](const auto& a, const auto& b) { return AuthorOf(a) < AuthorOf(b); });
}

}  // namespace gpuprof::impl
