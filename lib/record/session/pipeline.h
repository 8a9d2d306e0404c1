// All that recording needs threads for: producers, the controller that drives them, and the writer.
// The Runtime makes it at the first Start.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "lib/record/cupti/client.h"
#include "lib/record/host/own_sockets.h"
#include "lib/record/session/window_controller.h"
#include "lib/record/sink/chunk_writer.h"
#include "lib/record/sources/counters/counter_plans.h"
#include "lib/record/sources/counters/range_profiler.h"
#include "lib/record/sources/facts/cuda_facts.h"
#include "lib/record/sources/incident_watch.h"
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
  OwnSockets sockets;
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
  IncidentWatch incidents;
  CuptiClient cupti;
  ChunkWriter writer;
  WindowController controller;
  // The ProfileCounters that sets the flag may use the two members after it.
  std::atomic<bool> counters_taken{false};
  CounterPlans counter_plans;
  std::unique_ptr<RangeProfiler> kept_profiler;
};

}  // namespace gpuprof::impl
