// The one object that holds the recorder's state in a process, and its one fork handler.
#pragma once

#include <gpuprof/session.h>
#include <gpuprof/status.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/record/session/bridge.h"
#include "lib/record/session/pipeline.h"
#include "lib/record/session/range_router.h"
#include "lib/record/session/session_state.h"

namespace gpuprof::impl {

// What gpuprof::Start and the C API work on.
struct DefaultSession {
  Mutex mutex;
  std::optional<Session> session ABSL_GUARDED_BY(mutex);
  // By the C API.
  Trace last_stopped ABSL_GUARDED_BY(mutex);
  bool has_stopped ABSL_GUARDED_BY(mutex) = false;
};

// Where an NVTX payload of one layout has its size in bytes and its message, if it has them.
struct PayloadSchema {
  const void* domain = nullptr;
  std::uint64_t id = 0;
  std::optional<std::size_t> size_at{};
  std::size_t size_width = 0;
  std::optional<std::size_t> message_at{};

  bool operator==(const PayloadSchema& other) const {
    return domain == other.domain && id == other.id;
  }
  struct Hash {
    std::size_t operator()(const PayloadSchema& schema) const { return schema.id; }
  };
};

// What the hooks of CUDA and NVTX keep, in libgpuprof.so. None of it takes a lock, so that a child
// can be forked at any moment.
struct Injection {
  std::atomic<bool> started{false};
  std::atomic<const Instant*> logging_since{nullptr};
  std::atomic<const std::string*> trigger_range{nullptr};
  RangeNames early_ranges;
  // The copy that NVTX's events go to; null for this one.
  std::atomic<const Bridge*> nvtx_receiver{nullptr};
  // NVTX's domains and registered strings, whose handles are their text.
  InternSet<std::string, std::hash<std::string>, 4096> texts;
  InternSet<PayloadSchema, PayloadSchema::Hash, 256> payload_schemas;
  // NVTX leaves the ids from 2^32 on to the tool.
  std::atomic<std::uint64_t> next_schema_id{std::uint64_t{1} << 32};
};

// Thread-safe, and never destroyed.
class Runtime {
 public:
  // Making it starts no thread, opens no file and makes no CUDA call.
  static Runtime& Get() {
    static Runtime* const runtime = new Runtime;
    return *runtime;
  }

  HostState& host() { return host_; }
  RangeRouter& ranges() { return ranges_; }
  Bridges& bridges() { return bridges_; }
  Injection& injection() { return injection_; }
  DefaultSession& default_session() { return default_session_; }

  // The first call starts the threads, pins this module in memory, and watches for exit.
  Pipeline& StartPipeline();
  Pipeline& pipeline() { return *pipeline_; }
  [[nodiscard]] bool has_pipeline() const { return pipeline_ != nullptr; }
  // Whether this is a child, forked after that call. It lacks the threads, and must not touch the
  // pipeline's locks.
  [[nodiscard]] bool forked() const { return forked_; }
  // Fails in such a child, and once the process is exiting.
  [[nodiscard]] Status Usable() const;

  void Add(std::shared_ptr<SessionState> session);
  void Remove(const SessionState& session);
  // As the process exits. A Session waits for its work until its deadline, or `patience` if that is
  // less.
  void StopAll(std::chrono::nanoseconds patience = std::chrono::nanoseconds::max());

  Status Detach(std::chrono::nanoseconds patience);
  // A Session that asks to detach may end inside another, which then does it in its stead.
  bool WantsDetach(bool asks);
  Status DetachIfLast(std::chrono::nanoseconds patience);
  Status DetachBetweenWindows();

 private:
  using Sessions = std::vector<std::shared_ptr<SessionState>>;

  Runtime();
  [[nodiscard]] Sessions AllSessions() const;
  [[nodiscard]] bool AnySessionNeedsCupti() const;
  void Reroute() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Opens the windows that this range triggers, logs it, and returns its id.
  std::uint64_t BeginWatchedRange(const RangeSpec& range);
  void EndTriggerRange(std::uint64_t id);
  void WatchExit();
  void BeforeFork();
  void AfterFork(bool in_child);

  HostState host_;
  Bridges bridges_;
  RangeRouter ranges_;
  Injection injection_;
  DefaultSession default_session_;
  std::atomic<Pipeline*> pipeline_{nullptr};
  std::atomic<bool> forked_{false};
  std::atomic<bool> exiting_{false};
  std::atomic<bool> detach_asked_{false};
  std::atomic<int> exit_handlers_{0};

  mutable Mutex mutex_;
  Sessions sessions_ ABSL_GUARDED_BY(mutex_);
  // By the id of the range that is their trigger.
  std::map<std::uint64_t, Sessions> triggered_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t unlogged_triggers_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace gpuprof::impl
