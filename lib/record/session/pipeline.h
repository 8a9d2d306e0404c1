// All that recording needs threads for: producers, the controller that drives them, and the writer.
// The Runtime makes it at the first Start.
#pragma once

#include <functional>

#include "lib/record/cupti/client.h"
#include "lib/record/session/window_controller.h"
#include "lib/record/sink/chunk_writer.h"
#include "lib/record/sources/facts/cuda_facts.h"
#include "lib/record/sources/labels/label_book.h"
#include "lib/record/sources/ranges/child_ranges.h"
#include "lib/record/sources/ranges/range_log.h"

namespace gpuprof::impl {

// What the application's threads write to, with or without a Session.
struct HostState {
  Clock clock;
  ThreadNames threads;
  StreamNames streams;
  RangeLog ranges{clock};
  ChildRanges child_ranges{clock};
  LabelBook labels;
};

struct Pipeline {
  struct Hooks {
    std::function<bool()> receive_nvtx;
    std::function<void()> on_cuda_starting;
    std::function<void(bool start)> on_profiler_api;
    std::function<void()> on_perf_loaded;  // the libraries behind the hardware counters
  };

  Pipeline(HostState& host, const Hooks& hooks);

  CudaFacts facts;
  CuptiClient cupti;
  ChunkWriter writer;
  WindowController controller;
};

}  // namespace gpuprof::impl
