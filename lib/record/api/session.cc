#include <gpuprof/experimental.h>
#include <gpuprof/session.h>

#include <mutex>
#include <optional>

#include "lib/base/guard.h"
#include "lib/record/session/runtime.h"
#include "lib/record/session/session_state.h"
#include "lib/record/session/window_controller.h"

namespace gpuprof {

using impl::Guarded;

namespace {

Trace Failed(Status status) { return internal::Access::Make<Trace>(std::move(status)); }

Trace Empty(const Status& why) {
  return Guarded([&] { return impl::Stream::WriteEmpty(nullptr, why, {}); }, Failed);
}

Status NoSession() {
  return {StatusCode::kFailedPrecondition,
          "This Session was moved from, or had no memory to start with."};
}

struct DefaultSession {
  std::mutex mutex;
  std::optional<Session> session;
};

DefaultSession& TheDefault() {
  static auto* const instance = new DefaultSession;
  return *instance;
}

}  // namespace

Session::Session(const Options& options) {
  impl::Quietly([&] { data_ = impl::Recording::Start(options); });
}

Session::Session(Session&& other) noexcept = default;

Session& Session::operator=(Session&& other) noexcept {
  Session previous(std::move(other));
  data_.swap(previous.data_);
  return *this;
}

Session::~Session() {
  if (data_) impl::Quietly([&] { data_->Stop(); });
}

Status Session::status() const {
  return Guarded([&] { return data_ ? data_->status() : NoSession(); });
}

Trace Session::Stop() {
  return Guarded([&] { return data_ ? data_->Stop() : Empty(NoSession()); }, Failed);
}

Trace Session::Snapshot() const {
  return Guarded([&] { return data_ ? data_->Snapshot() : Empty(NoSession()); }, Failed);
}

Status Start(const Options& options) {
  return Guarded([&]() -> Status {
    if (impl::Registry::Forked()) return impl::Registry::Usable();
    const std::lock_guard lock(TheDefault().mutex);
    std::optional<Session>& session = TheDefault().session;
    if (session && session->status().ok()) {
      return {StatusCode::kFailedPrecondition, "gpuprof is already started, and goes on as it was.",
              "Call Stop first, or use a Session to nest recordings."};
    }
    return session.emplace(options).status();
  });
}

Trace Stop() {
  return Guarded(
      [] {
        if (impl::Registry::Forked()) return Empty(impl::Registry::Usable());
        std::unique_lock lock(TheDefault().mutex);
        std::optional<Session> session = std::move(TheDefault().session);
        TheDefault().session.reset();
        lock.unlock();
        if (session) return session->Stop();
        return Empty({StatusCode::kFailedPrecondition, "Stop was called with nothing started.",
                      "Call Start first."});
      },
      Failed);
}

Status experimental::Detach() {
  return Guarded([]() -> Status {
    if (Status usable = impl::Registry::Usable(); !usable.ok() || !impl::Registry::Exists())
      return usable;
    if (!impl::Registry::Get().Empty()) {
      return {StatusCode::kFailedPrecondition, "Detach refused: a Session is open.",
              "Stop every Session first."};
    }
    return impl::Collector::Get().Detach();
  });
}

}  // namespace gpuprof
