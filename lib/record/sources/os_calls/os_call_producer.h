// Produces the operating-system calls that held up a thread, from the preloaded library's log.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/record/host/os_call_log.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

class OsCallProducer final : public Producer {
 public:
  explicit OsCallProducer(const ProducerContext& context);

  Result<Claim> Enable(const Settings& settings) override;
  void Poll(bool flush) override;
  Settlement Settle(const Edge& edge) override;
  void HandOver() override;
  void Disable() override;

 private:
  void Drain() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ProducerContext context_;
  OsCallLog* const log_;  // null unless the library is preloaded
  // The edge that is settling, and how many calls had been logged by then.
  std::int64_t edge_ticks_ = 0;
  std::uint64_t taken_by_edge_ = 0;

  Mutex mutex_;
  ChunkBuilder chunks_ ABSL_GUARDED_BY(mutex_);
  std::vector<ModuleInfo> profiler_modules_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
