// How libgpuprof.so, loaded by NVTX or by CUDA, and a copy linked into the program reach each
// other. The two may be of different releases, so this is plain C data that may only grow.
#pragma once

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
};

// Exported by libgpuprof.so. Sends NVTX events to `target` unless that is null, and returns its
// own.
using BridgeFunction = const Bridge* (*)(const Bridge* target);
inline constexpr char kBridgeSymbol[] = "gpuprof_internal_bridge";

// This copy's.
const Bridge& OwnBridge();

// Has NVTX events come to this copy. False if NVTX_INJECTION64_PATH does not name libgpuprof.so.
bool ReceiveNvtx();

// The path of the copy that CUDA is told to load, if that is another one. It has the first claim on
// CUPTI even before CUDA starts.
std::string InjectedCopy();

// Passes a label on to the copy that `gpuprof run` injects, if that is another one.
void ShareLabel(const void* ptr, std::size_t bytes, std::string_view label);

}  // namespace gpuprof::impl
