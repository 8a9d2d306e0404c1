// Starting and stopping.
//
//   gpuprof::Trace trace = gpuprof::Profile([&] { model.Step(); });
//
// A Session sees every thread and holds the work launched between its start and its stop. Sessions
// may nest and overlap. Starting does not initialize CUDA, and stopping does not synchronize it:
// Stop waits for the launched work until the deadline (options.h) and reports the rest as pending.
//
// Each call here is thread-safe and returns within the deadline plus two seconds, whatever CUPTI or
// the disk does. With GPUPROF_DISABLE defined, each compiles to nothing.
#pragma once

#include <gpuprof/options.h>
#include <gpuprof/status.h>
#include <gpuprof/trace.h>
#include <gpuprof/version.h>

#include <memory>
#include <utility>

namespace gpuprof {

#ifndef GPUPROF_DISABLE

namespace impl {
class SessionState;
}

// Starts the process's default Session. On failure nothing is recorded, and Stop's Trace carries
// the same cause. A second Start changes nothing and says so.
GPUPROF_API Status Start(const Options& options = {});

// Ends the default Session. With nothing started, the Trace's status says so.
GPUPROF_API Trace Stop();

class GPUPROF_API Session {
 public:
  explicit Session(const Options& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();  // stops

  // Whether it started.
  [[nodiscard]] Status status() const;
  // Ends the Session. Later calls return the same Trace.
  Trace Stop();
  // What it holds so far. Recording goes on, and running work makes the snapshot partial.
  [[nodiscard]] Trace Snapshot() const;

 private:
  std::shared_ptr<impl::SessionState> data_;
};

#else

inline namespace disabled {

inline Trace Stop() {
  return internal::Access::Make<Trace>(
      Status(StatusCode::kDisabled, "gpuprof was compiled out.", "Build without GPUPROF_DISABLE."));
}
inline Status Start(const Options& = {}) { return Stop().status(); }

class Session {
 public:
  explicit Session(const Options& = {}) {}
  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;
  [[nodiscard]] Status status() const { return Start(); }
  Trace Stop() { return disabled::Stop(); }
  [[nodiscard]] Trace Snapshot() const { return disabled::Stop(); }
};

#endif

// Records one call of `fn` in a Session of its own. An exception from `fn` ends it and passes on.
template <class F>
Trace Profile(F&& fn, const Options& options = {}) {
  Session session(options);
  std::forward<F>(fn)();
  return session.Stop();
}

#ifdef GPUPROF_DISABLE
}  // namespace disabled
#endif

}  // namespace gpuprof
