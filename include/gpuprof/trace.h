// A recording. Stop, Profile and Load return one; summary.h and expect.h read it.
#pragma once

#include <gpuprof/status.h>

#include <memory>
#include <string>
#include <utility>

namespace gpuprof {
namespace internal {

class TraceData {
 public:
  virtual ~TraceData() = default;
  [[nodiscard]] virtual Status Save(const std::string& path) const = 0;
};

struct Access;

}  // namespace internal

// Immutable, cheap to copy and safe to share between threads. It holds compressed records in
// memory or refers to parts of files, from one process or many.
class Trace {
 public:
  // A trace in which every source is unavailable.
  Trace() : Trace(Status(StatusCode::kFailedPrecondition, "This Trace holds no recording.")) {}

  // Why recording did not start or end cleanly. An ok trace may still be partial: see coverage.h.
  // If a CUDA call of the program's failed, the status is ok and its cause() names the first.
  [[nodiscard]] const Status& status() const { return status_; }

  // Writes the trace, readable by its owner only. `path` is replaced atomically or left as it was.
  [[nodiscard]] Status Save(const std::string& path) const {
    return data_ ? data_->Save(path) : status_;
  }

 private:
  friend struct internal::Access;
  explicit Trace(Status status, std::shared_ptr<const internal::TraceData> data = nullptr)
      : status_(std::move(status)), data_(std::move(data)) {}

  Status status_;
  std::shared_ptr<const internal::TraceData> data_;
};

namespace internal {

// The library's way into its opaque types.
struct Access {
  template <class T, class... Args>
  static T Make(Args&&... args) {
    return T(std::forward<Args>(args)...);
  }
  template <class T>
  static const auto& Data(const T& object) {
    return object.data_;
  }
};

}  // namespace internal
}  // namespace gpuprof
