// Bare CUPTI, which only counts its kernels: the least that a tracer can cost. It shares no code
// with the recorder, and takes from it only the list of calls to leave out. tracers.py loads it.

#include <cupti_activity.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/muted_calls.h"

namespace {

constexpr std::size_t kBufferBytes = 256 << 10;
constexpr int kPerThreadBuffersAttribute = 9;  // which headers before 12.3 lack
constexpr CUpti_CallbackId kCallbackIdLimit = 2048;

struct State {
  CUpti_SubscriberHandle subscriber = nullptr;
  std::vector<CUpti_ActivityKind> kinds;
  bool with_calls = false;
  std::atomic<std::int64_t> kernels{0};
  std::mutex spare_mutex;
  std::vector<std::uint8_t*> spare;
};
State& state = *new State;  // CUPTI may return buffers while the process exits.

[[noreturn]] void Die(const std::string& why) {
  std::fprintf(stderr, "bare CUPTI: %s\n", why.c_str());
  std::_Exit(1);
}

// As gpuprof chooses: the one that was asked for, the one that is loaded, or the toolkit's.
void* OpenCupti() {
  const std::string soname = "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
  std::vector<std::string> paths = {soname, "/usr/local/cuda/lib64/" + soname,
                                    "/usr/local/cuda/extras/CUPTI/lib64/" + soname};
  const char* asked = std::getenv("GPUPROF_CUPTI");
  if (asked != nullptr) paths = {asked};
  for (const std::string& path : paths) {
    void* library = dlopen(path.c_str(), RTLD_LAZY);
    if (library != nullptr) return library;
  }
  Die("cannot load " + paths.front() + ". Name it in GPUPROF_CUPTI.");
}

void* Symbol(const char* name) {
  static void* const library = OpenCupti();
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) Die(std::string("there is no ") + name);
  return symbol;
}

void Must(CUptiResult result, const char* name) {
  if (result != CUPTI_SUCCESS) Die(std::string(name) + " returned " + std::to_string(result));
}

#define CUPTI(name) reinterpret_cast<decltype(&(name))>(Symbol(#name))
#define MUST(name, ...) Must(CUPTI(name)(__VA_ARGS__), #name)

void CUPTIAPI Lend(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  const std::lock_guard lock(state.spare_mutex);
  if (state.spare.empty())
    state.spare.push_back(static_cast<std::uint8_t*>(std::calloc(1, kBufferBytes)));
  *buffer = state.spare.back();
  state.spare.pop_back();
  *size = kBufferBytes;
  *max_records = 0;
}

void CUPTIAPI Take(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used) {
  static const auto next = CUPTI(cuptiActivityGetNextRecord);
  std::int64_t kernels = 0;
  for (CUpti_Activity* record = nullptr; next(buffer, used, &record) == CUPTI_SUCCESS;)
    kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? 1 : 0;
  state.kernels += kernels;
  std::memset(buffer, 0, used);
  const std::lock_guard lock(state.spare_mutex);
  state.spare.push_back(buffer);
}

void CUPTIAPI IgnoreCall(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}

// CUPTI's names have suffixes, such as _ptsz and _v3020.
bool IsMuted(std::string_view name) {
  const auto& muted = gpuprof::impl::kMutedCalls;
  return std::count(std::begin(muted), std::end(muted), name.substr(0, name.find('_'))) != 0;
}

void EnableCallbacks(bool on) {
  int switched = 0;
  for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
    for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
      const char* name = nullptr;
      const bool known = CUPTI(cuptiGetCallbackName)(domain, id, &name) == CUPTI_SUCCESS;
      if (!known || name == nullptr || IsMuted(name)) continue;
      if (CUPTI(cuptiEnableCallback)(on ? 1 : 0, state.subscriber, domain, id) == CUPTI_SUCCESS)
        ++switched;
    }
  }
  if (switched == 0) Die("no callback could be switched");
}

void SetFlag(int attribute, std::uint8_t value) {
  std::size_t size = sizeof value;
  MUST(cuptiActivitySetAttribute, static_cast<CUpti_ActivityAttribute>(attribute), &size, &value);
}

void Attach() {
  // It subscribes even for GPU work alone: cuptiFinalize has broken graphs for clients that did
  // not.
  MUST(cuptiSubscribe, &state.subscriber, IgnoreCall, nullptr);
  SetFlag(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, 1);
  SetFlag(kPerThreadBuffersAttribute, 0);
  MUST(cuptiActivityRegisterCallbacks, Lend, Take);
}

}  // namespace

extern "C" {

// Traces kernels, copies and memsets. `with_calls` adds allocations, and an empty callback for each
// call that gpuprof records by default.
void floor_start(int with_calls) {
  if (state.subscriber == nullptr) Attach();
  state.kernels = 0;
  state.with_calls = with_calls != 0;
  state.kinds = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                 CUPTI_ACTIVITY_KIND_MEMSET};
  if (state.with_calls) state.kinds.push_back(CUPTI_ACTIVITY_KIND_MEMORY2);
  for (const CUpti_ActivityKind kind : state.kinds) MUST(cuptiActivityEnable, kind);
  if (state.with_calls) EnableCallbacks(true);
}

// Returns how many kernels it saw. The GPU must be idle.
std::int64_t floor_stop() {
  MUST(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  for (const CUpti_ActivityKind kind : state.kinds) MUST(cuptiActivityDisable, kind);
  if (state.with_calls) EnableCallbacks(false);
  return state.kernels;
}

// After floor_stop, while no other thread uses CUDA.
void floor_finalize() {
  MUST(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  MUST(cuptiUnsubscribe, state.subscriber);
  state.subscriber = nullptr;
  Must(CUPTI(cuptiFinalize)(), "cuptiFinalize");
}
}
