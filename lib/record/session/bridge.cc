#include "lib/record/session/bridge.h"

#include <dlfcn.h>
#include <gpuprof/range.h>

#include "lib/base/environment.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/record/host/process.h"
#include "lib/record/session/range_router.h"
#include "lib/record/sources/labels/label_book.h"

namespace gpuprof::impl {
namespace {

// Loads only a library of ours: another tool's is not ours to start.
BridgeFunction FindBridge(const char* variable) {
  const std::string path = Env(variable);
  if (!StartsWith(FileName(path), "libgpuprof")) return nullptr;
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  return library == nullptr ? nullptr
                            : reinterpret_cast<BridgeFunction>(dlsym(library, kBridgeSymbol));
}

const Bridge& InjectedBridge() {
  static const BridgeFunction bridge = FindBridge(kCudaInjectionVariable);
  return bridge == nullptr ? OwnBridge() : *bridge(nullptr);
}

}  // namespace

const Bridge& OwnBridge() {
  static constexpr Bridge kBridge = {
      sizeof(Bridge),
      [](const char* domain, const char* name, std::uint32_t type, const std::int64_t* number) {
        const std::uint32_t flags = kRangeNvtx | (number != nullptr ? kRangeNumbered : 0U);
        return BeginOwnRange({name, domain, type, flags, number != nullptr ? *number : 0, 0});
      },
      [](std::uint64_t id) { internal::EndRange(id); },
      [](std::uint32_t thread, const char* name) {
        Quietly([&] { NameThread({thread, name}, true); });
      },
      [](const void* ptr, std::size_t bytes, const char* label, std::size_t label_size) {
        Quietly([&] {
          Labels::Get().Name(reinterpret_cast<std::uintptr_t>(ptr), bytes, {label, label_size});
        });
      }};
  return kBridge;
}

bool ReceiveNvtx() {
  static const BridgeFunction bridge = FindBridge(kNvtxInjectionVariable);
  return bridge != nullptr && bridge(&OwnBridge()) != nullptr;
}

std::string InjectedCopy() {
  return &InjectedBridge() == &OwnBridge() ? "" : Env(kCudaInjectionVariable);
}

void ShareLabel(const void* ptr, std::size_t bytes, std::string_view label) {
  if (&InjectedBridge() != &OwnBridge())
    InjectedBridge().name_memory(ptr, bytes, label.data(), label.size());
}

}  // namespace gpuprof::impl
