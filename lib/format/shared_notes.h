// A window's notes are its gaps, muted calls and kernel filter. They are most of its packet, and
// seldom change from one window to the next, so a packet may name an earlier one that has them.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lib/format/frame_writer.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

struct WindowNotes {
  std::vector<Gap> gaps;
  std::vector<std::string> muted_calls;
  std::string kernel_filter;
};

// For the packets of one stream that go to one file.
class NotesWriter {
 public:
  // Leaves out the notes if a packet that was lately written has the same.
  void Shorten(WindowInfo& window) const;
  // For each packet that has reached the file.
  void Written(std::uint64_t sequence, const WindowInfo& window);

 private:
  std::deque<std::pair<std::uint64_t, WindowNotes>> latest_first_;
};

// Takes window packets in the order of their file.
class NotesReader {
 public:
  // Puts the notes back, or else a gap that says that they are lost. Returns the bytes of text
  // that the packet had left out.
  std::size_t Restore(PacketId id, WindowInfo& window);

 private:
  std::map<std::pair<std::uint64_t, std::uint64_t>, WindowNotes> notes_;  // by stream and sequence
};

}  // namespace gpuprof::impl
