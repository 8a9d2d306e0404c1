// The frames that one Session has kept, in memory or in its file.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "lib/record/session/config.h"
#include "lib/record/sink/trace_file.h"

namespace gpuprof::impl {

// Stream's mutex guards it.
class Output {
 public:
  explicit Output(const Config& config, std::shared_ptr<OutputFile> file)
      : cap_(config.memory_cap), keep_last_(config.keep_last), file_(std::move(file)) {}

  // The file that frames go to as they come, if there is one. A flight recorder writes at its end.
  [[nodiscard]] OutputFile* streaming_file() const { return keep_last_ ? nullptr : file_.get(); }
  [[nodiscard]] OutputFile* file() const { return file_.get(); }
  [[nodiscard]] bool flight_recorder() const { return keep_last_.has_value(); }
  [[nodiscard]] std::uint64_t cap() const { return cap_; }
  [[nodiscard]] bool HasRoomFor(std::uint64_t bytes) const {
    return keep_last_ || memory_bytes_ + bytes <= cap_;
  }

  void AddMetadata(const Segment& segment) { Add({segment}); }
  void AddChunk(const Segment& segment, std::uint64_t sequence, const EncodedChunk& chunk) {
    Add({segment, sequence, chunk.rows, chunk.latest_ns});
  }
  // Has a flight recorder forget its oldest chunks, and moves `window`'s first mark past them.
  void Evict(WindowInfo& window, std::int64_t now_ns);

  [[nodiscard]] std::vector<Segment> Segments() const;

 private:
  struct Piece {
    Segment segment;
    std::uint64_t sequence = 0;
    std::uint64_t rows = 0;
    std::int64_t latest_ns = 0;
  };
  void Add(Piece piece);

  const std::uint64_t cap_;
  const std::optional<std::chrono::nanoseconds> keep_last_;
  const std::shared_ptr<OutputFile> file_;
  std::deque<Piece> pieces_;
  std::uint64_t memory_bytes_ = 0;
};

}  // namespace gpuprof::impl
