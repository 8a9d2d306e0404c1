// Options and environment variables, read and checked.
#pragma once

#include <gpuprof/options.h>
#include <gpuprof/status.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "lib/record/sources/settings.h"

namespace gpuprof::impl {

struct Config {
  enum class Trigger { kNone, kProfilerApi, kRange };

  TraceSettings settings;
  std::string cupti_path;
  std::string output;
  bool overwrite = false;
  std::uint64_t memory_cap = 256 << 20;
  std::chrono::nanoseconds deadline = std::chrono::seconds(5);
  std::optional<std::chrono::nanoseconds> keep_last;

  Trigger trigger = Trigger::kNone;
  std::string trigger_range;
  std::int64_t skip = 0;
  std::optional<std::int64_t> count;
  std::optional<std::chrono::nanoseconds> delay;
  std::optional<std::chrono::nanoseconds> duration;
};

// Fails with kDisabled under GPUPROF=0, and with kInvalidArgument on a bad value.
Result<Config> ReadConfig(const Options& options);

}  // namespace gpuprof::impl
