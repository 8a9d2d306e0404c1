// Keeps a copy of a flight recorder in its trace file, so that it outlives the process.
//
// Nothing has to be recovered, since the file is a trace at every instant. Chunks are appended as
// they come, and the window's begin tells the reader which have been let go. Once those are the
// greater part, a new file without them takes the old one's place.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/record/sink/trace_file.h"

namespace gpuprof::impl {

// For the writer thread only. From the first Update until that of the closed window, nothing else
// may append to the file. What it held before is kept.
class RingFile {
 public:
  // What the file may hold beyond twice the chunks that are kept.
  static constexpr std::uint64_t kSlackBytes = 256 << 10;

  using WindowFramer = std::function<Frame(const WindowInfo&)>;

  RingFile(std::shared_ptr<TraceFile> file, WindowFramer frame_of)
      : file_(std::move(file)), frame_of_(std::move(frame_of)) {}

  // The flight recorder owns the chunk, and has let it go once nobody does. If it cannot be
  // written, the next Update makes room.
  void Append(const Frame& chunk);
  // Fails if the file lacks some of the chunks. Its window then says so, if there is room for that.
  Status Update(const Frame& process, const WindowInfo& window);
  // Whether it needs an Update even if the window has not changed.
  [[nodiscard]] bool Behind(const Frame& process) const { return full_ || process != process_; }

 private:
  struct Chunk {
    std::weak_ptr<const std::string> frame;
    std::uint64_t bytes = 0;
    bool left_out = false;  // for lack of room
  };

  [[nodiscard]] std::uint64_t HeldBytes() const { return file_->size() - *start_; }
  void Note(const Status& written);
  Status AppendMetadata(bool with_process, const WindowInfo& window);
  // With the newest chunks that fit in `room`.
  Status Rewrite(const WindowInfo& window, std::uint64_t room);
  Status Store(const std::vector<Frame>& frames);
  [[nodiscard]] bool LacksChunks() const;
  [[nodiscard]] Frame WindowFrame(WindowInfo window) const;

  const std::shared_ptr<TraceFile> file_;
  const WindowFramer frame_of_;
  std::optional<std::uint64_t> start_;  // where its part of the file begins
  Frame process_;
  std::vector<Chunk> chunks_;  // the oldest first
  bool full_ = false;          // a write has failed, and no room has been made since
  Status last_failure_;
};

}  // namespace gpuprof::impl
