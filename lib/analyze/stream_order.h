// By when the trace shows that a stream had done what a call put on it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

class StreamOrder {
 public:
  // A synchronization, or work that had to wait its turn.
  struct Wait {
    std::int64_t issued = kEndOfTime;  // it covers what was queued by then
    std::int64_t over = kEndOfTime;    // all that had ended by then
    bool is_work = false;              // Stop waits for work, but not for another thread's call

    [[nodiscard]] bool Precedes(std::int64_t stop) const {
      return issued != kEndOfTime && (is_work ? issued : over) <= stop;
    }
  };

  StreamOrder(const Model& model, const Process& process);

  // The first that proves it: a wait for its context or its stream, or later work on that stream.
  // `stream` is 0 if unknown.
  [[nodiscard]] Wait Proof(const Event& call, std::uint32_t stream) const;
  // The last before `stop` that may have covered it, as far as the trace can tell: a wait for an
  // event, a blocking copy, or a wait or work on a stream that may have been joined to its own.
  [[nodiscard]] Wait Hint(const Event& call, std::uint32_t stream, std::int64_t stop) const;
  // The first wait for an event by a thread whose latest event was recorded behind it on `stream`.
  [[nodiscard]] Wait ForEvent(const Event& call, std::uint32_t stream) const;
  // Whether any thread recorded an event behind it on `stream`, in time for `wait`.
  [[nodiscard]] bool HasEventBehind(const Event& call, std::uint32_t stream,
                                    const Wait& wait) const;

 private:
  using List = std::vector<Wait>;  // by when they were issued
  using Lists = std::map<std::uint32_t, List>;
  void AddCalls(const Process& process);
  void AddSyncs(const Process& process);
  void AddWork(const Process& process);
  [[nodiscard]] Wait Drain(const Event& call, std::uint32_t stream) const;

  const Model& model_;
  List drains_, blocking_calls_, all_, joins_;
  Lists drains_by_context_, drains_by_thread_, by_stream_, events_by_stream_, records_by_stream_;
  std::map<std::uint32_t, std::uint32_t> context_of_stream_;
  std::set<std::uint32_t> contexts_;
};

}  // namespace gpuprof::impl
