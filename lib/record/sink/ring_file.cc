#include "lib/record/sink/ring_file.h"

#include <algorithm>

namespace gpuprof::impl {

void RingFile::Note(const Status& written) {
  full_ = !written.ok();
  if (full_) last_failure_ = written;
}

void RingFile::Append(const Frame& chunk) {
  chunks_.push_back({chunk, chunk->size()});
  if (start_ && !full_) Note(file_->Append(chunk).status());
}

Status RingFile::Update(const Frame& process, const WindowInfo& window) {
  const bool first = !start_;
  if (first) start_ = file_->size();
  const bool process_changed = std::exchange(process_, process) != process;
  const auto let_go = [](const Chunk& chunk) { return chunk.frame.expired(); };
  chunks_.erase(std::remove_if(chunks_.begin(), chunks_.end(), let_go), chunks_.end());
  std::uint64_t kept_bytes = process->size();
  for (const Chunk& chunk : chunks_) kept_bytes += chunk.bytes;
  const bool mostly_let_go = HeldBytes() > 2 * kept_bytes + kSlackBytes;

  if (first || window.closed || mostly_let_go) {
    Note(Rewrite(window, UINT64_MAX));
  } else if (!full_) {
    Note(AppendMetadata(process_changed, window));
  }
  // Half of what did fit, so that as much can be appended before it has to be written again.
  if (full_) Note(Rewrite(window, HeldBytes() / 2));
  return full_ || LacksChunks() ? last_failure_ : Status();
}

Status RingFile::AppendMetadata(bool with_process, const WindowInfo& window) {
  if (with_process) {
    if (Status written = file_->Append(process_).status(); !written.ok()) return written;
  }
  return file_->Append(WindowFrame(window)).status();
}

Status RingFile::Rewrite(const WindowInfo& window, std::uint64_t room) {
  std::vector<Frame> frames;
  std::uint64_t bytes = 0;
  for (auto chunk = chunks_.rbegin(); chunk != chunks_.rend(); ++chunk) {
    bytes += chunk->bytes;
    chunk->left_out = bytes > room;
    Frame frame = chunk->frame.lock();
    if (frame && !chunk->left_out) frames.push_back(std::move(frame));
  }
  // These two come first in the file. The window counts its rows, so a file that ends early shows
  // what it lacks.
  frames.insert(frames.end(), {WindowFrame(window), process_});
  std::reverse(frames.begin(), frames.end());
  return Store(frames);
}

Status RingFile::Store(const std::vector<Frame>& frames) {
  if (HeldBytes() > 0 && file_->Replace(*start_, frames).ok()) return {};
  // This needs no room for a second file, but a kill meanwhile costs the chunks not yet written.
  if (Status cut = file_->CutTo(*start_); !cut.ok()) return cut;
  for (const Frame& frame : frames) {
    if (Status written = file_->Append(frame).status(); !written.ok()) return written;
  }
  return {};
}

bool RingFile::LacksChunks() const {
  return std::any_of(chunks_.begin(), chunks_.end(),
                     [](const Chunk& chunk) { return chunk.left_out; });
}

Frame RingFile::WindowFrame(WindowInfo window) const {
  if (!LacksChunks()) return frame_of_(window);
  window.Add({window.sources, CoverageState::kPartial,
              "The file had room for only the newer records of its flight recorder.",
              last_failure_.remedy()});
  // Or the reader would blame the same loss on a bad copy.
  window.rows = 0;
  return frame_of_(window);
}

}  // namespace gpuprof::impl
