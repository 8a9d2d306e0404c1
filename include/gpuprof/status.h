// Errors are values: no gpuprof call aborts or exits, and only Result::value throws of its own.
//
//   if (gpuprof::Status started = gpuprof::Start(); !started.ok()) std::cerr << started << '\n';
#pragma once

#include <gpuprof/version.h>

#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>

// Strings and containers cross into the library through every header that includes this one, so
// both sides must lay them out alike. A program with an unusual layout refers to a symbol that only
// a library with the same layout defines. Its name is the linker's message.
#if defined(_LIBCPP_VERSION)
#define GPUPROF_INTERNAL_LAYOUT "libcxx"
#elif defined(_GLIBCXX_DEBUG) && !_GLIBCXX_USE_CXX11_ABI
#define GPUPROF_INTERNAL_LAYOUT "GLIBCXX_DEBUG_and_the_old_string_ABI"
#elif defined(_GLIBCXX_DEBUG)
#define GPUPROF_INTERNAL_LAYOUT "GLIBCXX_DEBUG"
#elif defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI
#define GPUPROF_INTERNAL_LAYOUT "the_old_string_ABI"
#endif

namespace gpuprof {

#if defined(GPUPROF_INTERNAL_LAYOUT) && !defined(GPUPROF_DISABLE)
namespace internal {
GPUPROF_API extern volatile bool library_has_this_layout __asm__(
    "gpuprof_was_not_built_with_" GPUPROF_INTERNAL_LAYOUT ".Build_both_alike_or_use_only_c.h");
// Read at start-up, so that no optimizer drops the reference.
[[maybe_unused]] static const bool layouts_agree = library_has_this_layout;
}  // namespace internal
#endif

// Later releases may add codes. The numbers are stable, and the C API returns them.
enum class StatusCode {
  kOk = 0,
  kDisabled = 1,            // GPUPROF=0, GPUPROF_DISABLE, or a forked child
  kInvalidArgument = 2,     // a bad option, report name, filter or expectation
  kNoDriver = 3,            // no NVIDIA driver or GPU
  kNoCupti = 4,             // no CUPTI library could be loaded
  kVersionMismatch = 5,     // CUPTI, driver, GPU or trace format do not fit together
  kUnsupported = 6,         // the platform or its permissions do not allow tracing
  kBusy = 7,                // another profiler holds CUPTI
  kFailedPrecondition = 8,  // a second Start, a Stop with nothing started, a refused Detach
  kDeadlineExceeded = 9,    // CUPTI or the disk did not answer in time
  kFileError = 10,          // a file could not be read or written
  kBadTrace = 11,           // a file is not a trace
  kResourceExhausted = 12,  // out of memory or threads
  kInternal = 13,           // CUPTI failed in some other way
};

// Success, or a code with what happened and what to do about it, each in whole sentences.
class Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string cause, std::string remedy = {})
      : code_(code), cause_(std::move(cause)), remedy_(std::move(remedy)) {}

  [[nodiscard]] bool ok() const { return code_ == StatusCode::kOk; }
  [[nodiscard]] StatusCode code() const { return code_; }
  [[nodiscard]] const std::string& cause() const { return cause_; }
  [[nodiscard]] const std::string& remedy() const { return remedy_; }

  // "OK", or the cause and the remedy on one line.
  [[nodiscard]] std::string ToString() const {
    if (ok()) return "OK";
    return remedy_.empty() ? cause_ : cause_ + " " + remedy_;
  }

 private:
  StatusCode code_ = StatusCode::kOk;
  std::string cause_;
  std::string remedy_;
};

inline std::ostream& operator<<(std::ostream& out, const Status& status) {
  return out << status.ToString();
}

// A T, or the Status that says why there is none. Dereferencing a failed Result gives an empty T.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status failure) : status_(std::move(failure)) {}

  [[nodiscard]] bool ok() const { return status_.ok(); }
  [[nodiscard]] const Status& status() const { return status_; }

  const T& operator*() const& { return value_; }
  T& operator*() & { return value_; }
  T operator*() && { return std::move(value_); }
  const T* operator->() const { return &value_; }
  T* operator->() { return &value_; }

#ifdef __cpp_exceptions
  // The T. Where there is none, it throws a std::runtime_error with the Status's text.
  [[nodiscard]] const T& value() const& {
    ThrowUnlessOk();
    return value_;
  }
  [[nodiscard]] T& value() & {
    ThrowUnlessOk();
    return value_;
  }
  [[nodiscard]] T value() && {
    ThrowUnlessOk();
    return std::move(value_);
  }
#endif

 private:
#ifdef __cpp_exceptions
  void ThrowUnlessOk() const {
    if (!ok()) throw std::runtime_error(status_.ToString());
  }
#endif

  Status status_;
  T value_{};
};

}  // namespace gpuprof
