// Keeps exceptions, which here mean that memory or threads ran out, from reaching the host.
#pragma once

#include <gpuprof/status.h>

#include <exception>
#include <string>
#include <utility>

namespace gpuprof::impl {

// Returns fn(), or on_failure(status) if it throws.
template <class F, class G>
auto Guarded(F&& fn, G&& on_failure) -> decltype(fn()) {
  Status failure(StatusCode::kResourceExhausted, "Out of memory.");  // short enough not to allocate
  try {
    return std::forward<F>(fn)();
  } catch (const std::exception& error) {
    try {
      failure = {StatusCode::kResourceExhausted,
                 std::string("gpuprof ran out of memory or threads (") + error.what() + ").",
                 "Raise the process's limits, or record less."};
    } catch (const std::exception&) {
      // The short message stands.
    }
  }
  return std::forward<G>(on_failure)(std::move(failure));
}

// For a function that returns a Status or a Result.
template <class F>
auto Guarded(F&& fn) -> decltype(fn()) {
  return Guarded(std::forward<F>(fn), [](Status failure) { return failure; });
}

// For work whose failure has nobody to hear it.
template <class F>
void Quietly(F&& fn) {
  Guarded(std::forward<F>(fn), [](const Status&) {});
}

}  // namespace gpuprof::impl
