// Options and environment variables, read and checked.
#pragma once

#include <gpuprof/options.h>
#include <gpuprof/status.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "lib/record/live/save_rules.h"
#include "lib/record/session/capture_policy.h"
#include "lib/record/sources/settings.h"

namespace gpuprof::impl {

struct Config {
  Settings settings;
  CaptureRules capture;
  std::string output;
  bool overwrite = false;
  bool detach = false;
  std::chrono::nanoseconds deadline = std::chrono::seconds(5);
  std::optional<std::chrono::nanoseconds> keep_last;
  bool live = false;
  SaveSettings saves;
  std::chrono::nanoseconds max_stall = std::chrono::seconds(1);
  std::optional<std::uint64_t> max_size;  // of the output's files together
  // For ProfileCounters alone.
  std::vector<std::string> counters;
  bool flops = false;
  bool keep_counters = false;
};

// Fails with kDisabled under GPUPROF=0, and with kInvalidArgument on a bad value.
Result<Config> ReadConfig(const Options& options);

}  // namespace gpuprof::impl
