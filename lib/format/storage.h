// The bytes behind a Trace. This is all that the recorder and the summarizer share.
#pragma once

#include <gpuprof/trace.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lib/base/file.h"

namespace gpuprof::impl {

// A run of frames, in memory or in a file.
struct Segment {
  std::shared_ptr<const std::string> memory;
  std::shared_ptr<const File> file;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::string origin;  // the file that it came from, for messages

  static Segment InMemory(std::shared_ptr<const std::string> bytes, std::string origin = {}) {
    const std::size_t size = bytes->size();
    return {std::move(bytes), nullptr, 0, size, std::move(origin)};
  }
  // Views `count` bytes from `at`, reading them into `buffer` if need be.
  [[nodiscard]] Result<std::string_view> Read(std::uint64_t at, std::size_t count,
                                              std::string& buffer) const;
};

class Storage final : public internal::TraceData {
 public:
  static Trace MakeTrace(std::vector<Segment> segments, Status status = {});
  // Null for a Trace that holds only a status.
  static const Storage* Of(const Trace& trace) {
    return static_cast<const Storage*>(internal::Access::Data(trace).get());
  }

  explicit Storage(std::vector<Segment> segments) : segments_(std::move(segments)) {}
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] Status Save(const std::string& path) const override;

  // The summarizer's decoded form, which `decode` makes on first use.
  template <class F>
  std::shared_ptr<const void> Decoded(F decode) const {
    const std::lock_guard lock(mutex_);
    if (!decoded_) decoded_ = decode();
    return decoded_;
  }

 private:
  std::vector<Segment> segments_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const void> decoded_;
};

}  // namespace gpuprof::impl
