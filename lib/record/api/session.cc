#include <gpuprof/experimental.h>
#include <gpuprof/session.h>

#include <optional>

#include "lib/base/guard.h"
#include "lib/record/api/default_session.h"
#include "lib/record/session/runtime.h"
#include "lib/record/sink/empty_trace.h"

namespace gpuprof {

using impl::Guarded;
using impl::Runtime;

namespace {

Trace Failed(Status status) { return internal::Access::Make<Trace>(std::move(status)); }

Status NoSession() {
  return {StatusCode::kFailedPrecondition,
          "This Session was moved from, or had no memory to start with."};
}

}  // namespace

Session::Session(const Options& options) {
  impl::Quietly([&] { data_ = impl::SessionState::Start(Runtime::Get(), options); });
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
  return Guarded([&] { return data_ ? data_->Stop() : impl::EmptyTrace(NoSession()); }, Failed);
}

Trace Session::Snapshot() const {
  return Guarded([&] { return data_ ? data_->Snapshot() : impl::EmptyTrace(NoSession()); }, Failed);
}

Status Start(const Options& options) {
  return Guarded([&]() -> Status {
    if (Runtime::Get().forked()) return Runtime::Get().Usable();
    impl::DefaultSession& state = Runtime::Get().default_session();
    const impl::MutexLock lock(state.mutex);
    if (state.session && state.session->status().ok()) {
      return {StatusCode::kFailedPrecondition, "gpuprof is already started, and goes on as it was.",
              "Call Stop first, or use a Session to nest recordings."};
    }
    return state.session.emplace(options).status();
  });
}

impl::Stopped impl::StopDefaultSession() {
  if (Runtime::Get().forked()) return {EmptyTrace(Runtime::Get().Usable()), false};
  std::optional<Session> session;
  {
    DefaultSession& state = Runtime::Get().default_session();
    const MutexLock lock(state.mutex);
    session.swap(state.session);
  }
  if (session) return {session->Stop(), true};
  return {EmptyTrace({StatusCode::kFailedPrecondition, "Stop was called with nothing started.",
                      "Call Start first."}),
          false};
}

Trace Stop() {
  return Guarded([] { return impl::StopDefaultSession().trace; }, Failed);
}

Status experimental::Detach() {
  // A bad variable is for Start to report, and leaves the default here.
  return Guarded([] { return Runtime::Get().Detach(impl::ReadConfig({})->deadline); });
}

}  // namespace gpuprof
