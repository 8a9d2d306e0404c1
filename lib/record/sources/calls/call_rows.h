// Turns the events in the threads' logs of calls into rows.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/format/chunk_builder.h"
#include "lib/record/cupti/call_table.h"
#include "lib/record/host/clock.h"
#include "lib/record/sources/calls/call_event.h"
#include "lib/record/sources/incident_watch.h"

namespace gpuprof::impl {

// Not thread-safe.
class CallRows {
 public:
  CallRows(const CallTable& calls, ChunkBuilder& chunks, const IncidentWatch& incidents)
      : calls_(calls), chunks_(chunks), incidents_(incidents) {}

  // Returns how many bytes it read: it stops at an event that is too new to convert.
  std::size_t Read(std::string_view events, std::uint32_t thread, const TickConverter& ticks);

  // Those that were described since the last call.
  std::vector<StreamInfo> TakeStreams();
  // A sentence about the first call since the last Take that failed at its work, or nothing.
  std::string TakeFailure();

 private:
  struct CachedName {
    std::uint64_t generation = 0;
    std::uint32_t index = 0;
  };

  void AddCall(const CallEvent& event, std::uint32_t thread, const Row& row);
  void AddOther(const CallEvent& event, std::string_view following, std::uint32_t thread, Row row);

  const CallTable& calls_;
  ChunkBuilder& chunks_;
  const IncidentWatch& incidents_;
  std::array<std::vector<CachedName>, 2> names_;
  Shape call_shape_;  // kept, since clearing one for each call would cost more than filling it
  std::vector<StreamInfo> streams_;
  std::string failure_;
};

}  // namespace gpuprof::impl
