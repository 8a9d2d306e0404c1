// One loaded CUPTI library: its version, its functions and the meaning of its errors.
#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>
#include <gpuprof/status.h>

#include <cstdint>
#include <string>

#include "lib/record/cupti/driver.h"

namespace gpuprof::impl {

// Values of cuptiGetVersion.
inline constexpr std::uint32_t kCupti12_8 = 26;
inline constexpr std::uint32_t kCupti12_9 = 27;
inline constexpr std::uint32_t kCupti13_0 = 130000;

// CUpti_SubscriberParams, which headers before 13.0 lack.
struct SubscriberParams {
  std::size_t size;
  const char* name;
  char* other_name;  // filled in if another client has subscribed
  std::size_t other_name_size;
};

// clang-format off
#define GPUPROF_CUPTI_FUNCTIONS(FUNCTION) \
  FUNCTION(GetVersion) FUNCTION(GetResultString) FUNCTION(GetTimestamp) FUNCTION(GetCallbackName) \
  FUNCTION(Subscribe) FUNCTION(Unsubscribe) FUNCTION(EnableCallback) FUNCTION(SetThreadIdType) \
  FUNCTION(Finalize) FUNCTION(ActivityEnable) FUNCTION(ActivityDisable) \
  FUNCTION(ActivityFlushAll) FUNCTION(ActivityRegisterCallbacks) FUNCTION(ActivitySetAttribute) \
  FUNCTION(ActivityGetNextRecord) FUNCTION(ActivityGetNumDroppedRecords) \
  FUNCTION(ActivityConfigureUnifiedMemoryCounter) FUNCTION(GetStreamIdEx) FUNCTION(GetContextId) \
  FUNCTION(GetDeviceId)
// clang-format on

// It is never unloaded: CUPTI cannot be told to forget our callbacks, and dlclose may crash it.
struct CuptiLibrary {
  // The library at `path`, or if that is empty the best that fits `driver`.
  static Result<CuptiLibrary> Load(const Driver& driver, const std::string& path);
  // Loads one file and looks up its functions, but calls none.
  static Result<CuptiLibrary> Open(const std::string& path);

  [[nodiscard]] std::string VersionText() const;
  // Ok, or what went wrong in `call`, with the versions in use and a remedy that fits.
  [[nodiscard]] Status Check(CUptiResult result, const char* call) const;
  // The sentence of such a failure that names the call, the result and the versions.
  [[nodiscard]] std::string Evidence(CUptiResult result, const char* call) const;

  std::string path;
  std::string driver_text;  // "driver for CUDA 13.0"
  int major_version = 0;
  std::uint32_t version = 0;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define GPUPROF_DECLARE(Name) decltype(&cupti##Name) Name = nullptr;
  GPUPROF_CUPTI_FUNCTIONS(GPUPROF_DECLARE)
#undef GPUPROF_DECLARE
  // May be null. Without it, replayed work is not tied to its capture.
  CUptiResult (*get_graph_node_id)(CUgraphNode, std::uint64_t*) = nullptr;
  // These may be null: they came with 12.3, 12.5, 12.5 and 13.0.
  CUptiResult (*get_graph_exec_id)(CUgraphExec, std::uint32_t*) = nullptr;
  CUptiResult (*enable_runtime_api)(CUpti_CallbackId, std::uint8_t) = nullptr;
  CUptiResult (*enable_driver_api)(CUpti_CallbackId, std::uint8_t) = nullptr;
  CUptiResult (*subscribe_v2)(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*,
                              SubscriberParams*) = nullptr;
};

}  // namespace gpuprof::impl
