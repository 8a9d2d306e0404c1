// The frames that one Session has kept: in memory, in its file, or in a flight recorder's ring.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lib/format/shared_notes.h"
#include "lib/record/sink/trace_file.h"

namespace gpuprof::impl {

// Once a window has been opened into it, the ChunkWriter's lock guards what is not const.
class TraceStore {
 public:
  // What a flight recorder holds.
  struct Kept {
    std::int64_t begin_ns = 0;       // of the time that it was asked to keep, or has room for
    std::int64_t whole_from_ns = 0;  // no record that ends after this is gone
    std::uint64_t first_chunk = 0;
    std::uint64_t rows = 0;
  };

  // What the store holds already, in its present file if it has one.
  struct Described {
    Frame process;
    NotesWriter notes;
    std::uint64_t rotations = 0;
  };

  TraceStore(std::uint64_t cap, std::optional<std::chrono::nanoseconds> keep_last,
             std::shared_ptr<TraceFile> file)
      : cap_(cap), keep_last_(keep_last), file_(std::move(file)) {}

  // The file that frames go to as they come, if there is one. A flight recorder writes at its end.
  [[nodiscard]] TraceFile* streaming_file() const { return keep_last_ ? nullptr : file_.get(); }
  [[nodiscard]] const std::shared_ptr<TraceFile>& file() const { return file_; }
  [[nodiscard]] bool flight_recorder() const { return keep_last_.has_value(); }
  [[nodiscard]] std::optional<std::chrono::nanoseconds> keep_last() const { return keep_last_; }
  [[nodiscard]] std::uint64_t cap() const { return cap_; }
  [[nodiscard]] bool HasRoomFor(std::uint64_t bytes) const {
    return keep_last_ || memory_bytes_ + bytes <= cap_;
  }

  // These two are for the writer thread.
  Described& described();
  // A deleted file takes up its room for as long as a segment keeps it open.
  void ForgetDeletedFiles();

  void AddMetadata(const Segment& segment) { Add({segment}); }
  void AddChunk(const Segment& segment, std::uint64_t sequence, const EncodedChunk& chunk,
                std::int64_t launched_since_ns);

  // For a flight recorder. Work that overlaps the kept time may have been launched long before it,
  // so the chunks from its launch on are kept too, as far as the cap allows.
  Kept Evict(std::int64_t now_ns, std::int64_t work_expected_since_ns);
  // For the copy that becomes a snapshot of a flight recorder's last moments.
  void KeepAtMost(std::chrono::nanoseconds time) {
    if (keep_last_ > time) keep_last_ = time;
  }
  // Whether a flight recorder is so small that it has let go of the latest GPU work in its time.
  [[nodiscard]] bool KeepsNothing() const;

  [[nodiscard]] std::vector<Segment> Segments() const;

 private:
  struct Piece {
    Segment segment;
    std::uint64_t sequence = 0;
    std::uint64_t rows = 0;
    std::int64_t latest_ns = 0;
    std::int64_t launched_since_ns = 0;
  };

  void Add(Piece piece);
  // The time up to which chunks must go for the rest to fit.
  [[nodiscard]] std::int64_t LatestToEvictForRoom() const;

  const std::uint64_t cap_;
  std::optional<std::chrono::nanoseconds> keep_last_;
  const std::shared_ptr<TraceFile> file_;
  std::vector<Piece> pieces_;
  Described described_;
  std::uint64_t memory_bytes_ = 0;
  std::int64_t evicted_until_ns_ = 0;
  std::int64_t latest_work_ns_ = 0;
  std::int64_t wanted_from_ns_ = 0;
};

}  // namespace gpuprof::impl
