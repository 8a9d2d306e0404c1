// The recorder's one door to CUPTI.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <ctime>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lib/format/chunk_builder.h"
#include "lib/record/cupti/driver.h"
#include "lib/record/sources/settings.h"

namespace gpuprof::impl {

// Called on CUPTI's threads and the application's.
class TracerListener {
 public:
  virtual ~TracerListener() = default;
  virtual void OnChunk(EncodedChunk chunk) = 0;
  virtual void OnGap(const Gap& gap) = 0;
  virtual void OnThreadName(const ThreadInfo& thread) = 0;
  // From inside cuInit, and inside each call that makes a context.
  virtual void OnCudaStarting() = 0;
  // From inside cudaProfilerStart and cudaProfilerStop.
  virtual void OnProfilerApi(bool start) = 0;
};

// Any method may block for as long as CUPTI does, and all but those marked belong to one thread.
class Tracer {
 public:
  struct Description {
    std::string driver_version, driver_path, cupti_version, cupti_path;
    clockid_t clock = CLOCK_REALTIME;  // the one that CUPTI's times are on
  };

  // Finds and loads the driver and CUPTI, and claims neither. The Tracer is never destroyed, and at
  // most one may be made.
  static Result<Tracer*> Load(const std::string& cupti_path, TracerListener& listener);
  // What Load would choose.
  static Result<Description> Choose(const Driver& driver, const std::string& cupti_path);

  virtual ~Tracer() = default;

  // Claims CUPTI, unless this has already. Does not initialize CUDA.
  virtual Status Attach() = 0;
  // Synchronizes every context, and gives CUPTI up.
  virtual Status Detach() = 0;
  [[nodiscard]] virtual bool attached() const = 0;
  [[nodiscard]] virtual const Description& description() const = 0;
  [[nodiscard]] virtual const Driver& driver() const = 0;  // any thread

  // Undoes itself on failure.
  virtual Status Enable(const TraceSettings& settings) = 0;
  // Kernels, copies and memsets go on making records. Switching them off while other threads launch
  // strands records and loses later ones, and leaves a launch no cheaper.
  virtual void Disable() = 0;
  // CUDA must be initialized. The counters stay on, since turning them off can take two seconds.
  // Returns the gaps for those that cannot be had.
  virtual std::vector<Gap> EnableUnifiedMemory() = 0;
  // From here until the next Enable, records are thrown away.
  virtual void Discard() = 0;

  // A forced flush hands over running kernels without an end time and never sends them again.
  virtual Status Flush(bool forced) = 0;
  // Hands the rows so far to the listener. Any thread.
  virtual void Cut() = 0;
  // All work launched before a mark has been delivered once Delivered(mark). Any thread.
  [[nodiscard]] virtual std::uint64_t Mark() const = 0;
  [[nodiscard]] virtual bool Delivered(std::uint64_t mark) const = 0;

  // What the records have shown.
  [[nodiscard]] virtual std::int64_t LatestGpuEnd() const = 0;
  [[nodiscard]] virtual bool SawGraphs() const = 0;
  [[nodiscard]] virtual std::set<std::uint32_t> CudaThreads() const = 0;
};

}  // namespace gpuprof::impl
