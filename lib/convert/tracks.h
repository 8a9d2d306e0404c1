// Lays a trace out as tracks of slices, for the viewers. On a track, slices nest or follow one
// another.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

struct Track {
  enum class Type { kProcess, kThread, kGroup, kSlices, kBytesCounter, kLevel };
  Type type;
  std::uint64_t id;
  std::uint64_t parent;  // 0 for a process
  std::uint32_t pid;
  std::uint32_t thread;
  std::string name;
  std::string path;  // its name after its parents', but for the process's
};

struct Slice {
  const Track* track = nullptr;
  std::int64_t start_ns = 0;  // never negative
  std::int64_t duration_ns = 0;
  bool instant = false;
  const char* category = "";
  std::string_view name;
  std::vector<std::pair<const char*, std::variant<std::int64_t, std::string>>> args{};
  std::vector<std::uint64_t> arrows_out{};
  std::uint64_t arrow_in = 0;
};

class TrackSink {
 public:
  virtual ~TrackSink() = default;
  // Parents come first, and tracks before their events.
  virtual void OnTrack(const Track& track) = 0;
  virtual void OnSlice(const Slice& slice) = 0;
  virtual void OnCounter(const Track& track, std::int64_t time_ns, std::int64_t value) = 0;
  // For a kLevel, whose name holds its unit. It is finite.
  virtual void OnLevel(const Track& track, std::int64_t time_ns, double level) = 0;
};

void WalkTracks(const Selection& selection, TrackSink& sink);

}  // namespace gpuprof::impl
