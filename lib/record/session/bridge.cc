#include "lib/record/session/bridge.h"

#include <dlfcn.h>

#include "lib/base/environment.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/record/session/runtime.h"

namespace gpuprof::impl {
namespace {

std::uint64_t Begin(RangeSpec range, const std::int64_t* number) {
  range.flags = kRangeNvtx | (number != nullptr ? kRangeNumbered : 0U);
  range.number = number != nullptr ? *number : 0;
  return Runtime::Get().ranges().BeginHere(range);
}

}  // namespace

const Bridge& OwnBridge() {
  static constexpr Bridge kBridge = {
      sizeof(Bridge),
      [](const char* domain, const char* name, std::uint32_t type, const std::int64_t* number) {
        return Begin({name, domain, type}, number);
      },
      [](std::uint64_t id) { Runtime::Get().ranges().End(id); },
      [](std::uint32_t thread, const char* name) {
        Quietly([&] { Runtime::Get().host().threads.Choose({thread, name}); });
      },
      [](const void* ptr, std::size_t bytes, const char* label, std::size_t label_size) {
        const auto address = reinterpret_cast<std::uintptr_t>(ptr);
        Quietly([&] { Runtime::Get().host().labels.Name(address, bytes, {label, label_size}); });
      },
      [](const char* name, std::size_t name_size, const std::int64_t* number,
         std::uint64_t parent) {
        return Begin({{name, name_size}, {}, kPushPop, 0, 0, parent}, number);
      },
      [](std::uint64_t id, std::uint32_t type, std::uint64_t amount) {
        Runtime::Get().ranges().Declare(id, type, amount);
      },
      [](const void* stream, const char* name) {
        Runtime& runtime = Runtime::Get();
        Quietly([&] { runtime.host().streams.Set(stream, name); });
        if (runtime.has_pipeline()) ++runtime.pipeline().facts.stream_generation;
      }};
  return kBridge;
}

// Loads only a library of ours: another tool's is not ours to start.
BridgeFunction Bridges::Lookup::Find(const char* variable) {
  if (done) return function;
  const std::string path = Env(variable);
  void* library = StartsWith(FileName(path), "libgpuprof")
                      ? dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)
                      : nullptr;
  if (library != nullptr)
    function = reinterpret_cast<BridgeFunction>(dlsym(library, kBridgeSymbol));
  done = true;
  return function;
}

bool Bridges::ReceiveNvtx() {
  const BridgeFunction connect = nvtx_.Find(kNvtxInjectionVariable);
  return connect != nullptr && connect(&OwnBridge()) != nullptr;
}

const Bridge* Bridges::Injected() {
  const BridgeFunction connect = cuda_.Find(kCudaInjectionVariable);
  return connect == nullptr ? nullptr : connect(nullptr);
}

std::string Bridges::InjectedCopy() {
  const Bridge* injected = Injected();
  return injected == nullptr || injected == &OwnBridge() ? "" : Env(kCudaInjectionVariable);
}

}  // namespace gpuprof::impl
