// Finds the records that a query selects.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lib/analyze/assessment.h"
#include "lib/analyze/selection.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {

// Why a record only may belong.
enum class Doubt : std::uint8_t { kSure, kOrigin, kStream, kDirection, kWait, kMemory };

struct Hit {
  const Process* process;
  const Event* event;
  // The same record, where it is of that type; otherwise null.
  const MemoryEvent* memory_event;
  std::int64_t count;  // how many of the subject it stands for
  std::int64_t bytes;
  Doubt doubt;
  bool cut;  // a range that reaches past an edge of the recording

  [[nodiscard]] bool sure() const { return doubt == Doubt::kSure; }
  // For an allocation.
  [[nodiscard]] std::uint32_t region() const {
    return process->memory.RegionOf(process->allocations.IndexOf(*memory_event));
  }
};

// The hits of the whole trace, or with Each those of one instance of the range.
struct HitSet {
  const Process* process = nullptr;
  const RangeEvent* instance = nullptr;
  std::vector<Hit> hits;  // by process, and within one by start
  std::string unseen{};   // if the measure may be higher than the hits show: why
};

struct Matching {
  std::vector<HitSet> sets;
  Assessment coverage;
  bool instances_missing = false;      // Each may not have seen them all
  std::vector<std::string> remarks{};  // what the reader of any verdict should know
};

// Fails with kInvalidArgument on a mistake, and with another code if the trace cannot tell.
Result<Matching> FindMatches(const std::shared_ptr<const Model>& model, const Query& query);

}  // namespace gpuprof::impl
