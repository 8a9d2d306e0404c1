// How libgpuprof.so, loaded by NVTX or by CUDA, and a copy linked into the program reach each
// other. The two may be of different releases, so a Bridge is plain C data that may only grow.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpuprof::impl {

struct Bridge {
  std::size_t size;
  // `type` is a RangeType, and `number` may be null. Returns 0 for a range that is not recorded.
  std::uint64_t (*begin)(const char* domain, const char* name, std::uint32_t type,
                         const std::int64_t* number);
  void (*end)(std::uint64_t id);
  void (*name_thread)(std::uint32_t thread, const char* name);
  void (*name_memory)(const void* ptr, std::size_t bytes, const char* label,
                      std::size_t label_size);
  // Since 1.1. For a gpuprof::Range, whose parent NVTX could not carry.
  std::uint64_t (*begin_child)(const char* name, std::size_t name_size, const std::int64_t* number,
                               std::uint64_t parent);
  // Since 1.2. `type` is a DeclaredType.
  void (*declare)(std::uint64_t id, std::uint32_t type, std::uint64_t amount);
  void (*name_stream)(const void* stream, const char* name);
};

// Exported by libgpuprof.so. Sends NVTX events to `target` unless that is null, and returns its
// own.
using BridgeFunction = const Bridge* (*)(const Bridge* target);
inline constexpr char kBridgeSymbol[] = "gpuprof_internal_bridge";

// Tells an NVTX start that stands for another copy's gpuprof::Range, and so for a push.
inline constexpr std::uint32_t kNvtxCategoryOfRange = 0x67707266;

// This copy's.
const Bridge& OwnBridge();

// Finds the other copy. Thread-safe, and takes no lock but the loader's.
class Bridges {
 public:
  // Has NVTX events come to this copy. False if NVTX_INJECTION64_PATH does not name libgpuprof.so.
  bool ReceiveNvtx();
  // That of the copy that CUDA is told to load, which may be this one; null if there is none.
  const Bridge* Injected();
  // Its path, if it is another copy. It has the first claim on CUPTI even before CUDA starts.
  std::string InjectedCopy();

 private:
  // Looked up once, by whichever threads come first.
  struct Lookup {
    BridgeFunction Find(const char* variable);
    std::atomic<BridgeFunction> function{nullptr};
    std::atomic<bool> done{false};
  };

  Lookup nvtx_;
  Lookup cuda_;
};

}  // namespace gpuprof::impl
