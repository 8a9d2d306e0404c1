// Keeps exceptions from reaching the host, and reports each as what it is.
#pragma once

#include <gpuprof/status.h>

#include <exception>
#include <new>
#include <string>
#include <system_error>
#include <utility>

namespace gpuprof::impl {

// Carries a Status out of code that is too deep to return one.
class StatusError final : public std::exception {
 public:
  explicit StatusError(Status status) : status_(std::move(status)) {}
  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] const char* what() const noexcept override { return status_.cause().c_str(); }

 private:
  Status status_;
};

inline Status StatusFromException(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  const bool no_thread =
      system != nullptr && system->code() == std::errc::resource_unavailable_try_again;
  const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  try {
    if (const auto* refusal = dynamic_cast<const StatusError*>(&error)) return refusal->status();
    if (no_memory || no_thread) {
      return {StatusCode::kResourceExhausted,
              no_memory ? "gpuprof ran out of memory." : "gpuprof could not start a thread.",
              "Raise the process's limits, or record less."};
    }
    return {StatusCode::kInternal,
            std::string("gpuprof met an error that it did not expect (") + error.what() + ").",
            "Report it to gpuprof's maintainers."};
  } catch (const std::bad_alloc&) {
    return {StatusCode::kResourceExhausted, "Out of memory."};  // short enough not to allocate
  }
}

// Returns fn(), or on_failure(status) if it throws.
template <class F, class G>
auto Guarded(F&& fn, G&& on_failure) -> decltype(fn()) {
  Status failure;
  try {
    return std::forward<F>(fn)();
  } catch (const std::exception& error) {
    failure = StatusFromException(error);
  }
  return std::forward<G>(on_failure)(std::move(failure));
}

// For a function that returns a Status or a Result.
template <class F>
auto Guarded(F&& fn) -> decltype(fn()) {
  return Guarded(std::forward<F>(fn), [](Status failure) { return failure; });
}

// For work whose failure has nobody to hear it. Returns whether it ran to its end.
template <class F>
bool Quietly(F&& fn) {
  try {
    std::forward<F>(fn)();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace gpuprof::impl
