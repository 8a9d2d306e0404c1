// What sampled windows saw of a run, and what they cost it.
#pragma once

#include <cstdint>
#include <string>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Over all the processes that were sampled.
struct Sampling {
  std::uint64_t windows = 0;  // 0 if none was
  std::uint64_t stayed_attached = 0;
  std::int64_t seen_ns = 0;
  std::int64_t whole_ns = 0;  // from the end of the window before the first that was read
  bool open_ended = false;    // a series was cut short, or its last file was not read
  std::int64_t stalled_ns = 0, longest_stall_ns = 0;
};

Sampling SamplingOf(const Model& model);
// Both are empty if nothing was sampled.
std::string SeenShareNote(const Model& model);
std::string StallNote(const Model& model);

}  // namespace gpuprof::impl
