// The interface between the recorder and the modules that record its sources.
//
// A source is off in a window until a producer claims it, and complete only if that producer
// confirms it when the window ends. So a producer that forgets something leaves doubt behind, and
// never a zero. docs/architecture.md has the recipe for a new one.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lib/format/chunk_builder.h"
#include "lib/format/schema.h"
#include "lib/record/host/clock.h"
#include "lib/record/host/thread_names.h"
#include "lib/record/host/worker.h"
#include "lib/record/sources/settings.h"

namespace gpuprof::impl {

// Where records and losses go: to every window that is open or settling. Thread-safe.
class RecordSink {
 public:
  // A flight recorder forgets a loss of the moment along with the records around it. The last kind
  // holds only for a file that is never finished, and Report waits briefly for it to be written.
  enum class Loss { kOfTheMoment, kLasting, kIfCutShort };

  virtual ~RecordSink() = default;
  // Work in the chunk was launched at `launched_since_ns` or later; 0 if it holds none.
  virtual void Push(EncodedChunk chunk, std::int64_t launched_since_ns) = 0;
  virtual void Report(const Gap& gap, Loss loss) = 0;
  // Puts a sentence in the Status of the windows that have no failure to tell of.
  virtual void Mention(const std::string& sentence) = 0;
  virtual void Describe(const std::function<void(ProcessInfo&)>& change) = 0;
  // Work that was launched from this time on may be yet to arrive, so its calls must be kept.
  virtual void ExpectWorkSince(std::int64_t time_ns) = 0;
  // A flight recorder forgets whole chunks, so a small one needs them small.
  [[nodiscard]] virtual std::size_t max_chunk_rows() const = 0;
  // How far back, in nanoseconds, the flight recorders reach; nothing if there is none.
  [[nodiscard]] virtual std::optional<std::int64_t> FlightRecorderSpan() const = 0;
  // A flight recorder's file gets no last word from a process that is killed. So what still stands,
  // such as an open range, is due again if it was last written before this time.
  [[nodiscard]] virtual std::int64_t repeat_before_ns() const = 0;
};

// How a producer gets the control thread's attention. Thread-safe.
class PollTrigger {
 public:
  virtual ~PollTrigger() = default;
  // Has every producer polled soon. It neither blocks nor takes a lock.
  virtual void Nudge() = 0;
  // The same, and waits for it.
  virtual Status PollAndWait(Deadline deadline) = 0;
};

class IncidentWatch;

struct ProducerContext {
  RecordSink& sink;
  PollTrigger& control;
  Clock& clock;
  ThreadNames& threads;
  const IncidentWatch& incidents;
};

struct Claim {
  Sources sources = 0;
  std::vector<Gap> gaps{};    // why others of its sources are off, and what these are known to lack
  bool shared_begin = false;  // records of work from before the window may reach it
  std::vector<std::string> muted_calls{};
  std::string kernel_filter{};
};

// The end of a window, or the moment of a Snapshot.
struct Edge {
  Instant at;
  Sources claimed = 0;        // by all producers, for this window
  bool last_call = false;     // the deadline has passed, so an answer is due now
  bool alone = false;         // no other window can be harmed by what is done to get records out
  bool work_pending = false;  // an earlier producer is still waiting for the window's work
};

struct Settlement {
  Sources confirmed = 0;  // all records from before the edge are gathered, but for reported loss
  std::vector<Gap> gaps{};
  Status status{};
  bool pending = false;  // ask again soon; never on the last call
  bool forced = false;   // work that was still running was handed over without times
};

// The control thread calls these, in this order, but for Poll and HandOver, which come at any time.
class Producer {
 public:
  virtual ~Producer() = default;

  // Gets hold of what it needs, and records nothing yet. Again before each Enable.
  virtual Status Attach(const Settings& /*settings*/) { return {}; }
  // For each window that opens, so it may be enabled already.
  virtual Result<Claim> Enable(const Settings& settings) = 0;
  // Keeps its memory bounded. With `flush`, it also gathers all that can be had without waiting.
  virtual void Poll(bool flush) = 0;
  virtual Settlement Settle(const Edge& edge) = 0;
  // Pushes what it has gathered to the sink. It must not call CUDA or CUPTI, and must be
  // thread-safe: another thread calls it if the control thread is stuck in them.
  virtual void HandOver() = 0;
  // Once no window is open or settling, and after an Enable that failed.
  virtual void Disable() = 0;
  // Undoes whatever Disable leaves on, since CUPTI is about to be finalized.
  virtual void Detach() {}
};

}  // namespace gpuprof::impl
