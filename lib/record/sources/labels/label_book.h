// The labels given with NameMemory. They outlive Sessions, so each window is told of them all.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "lib/format/chunk_builder.h"

namespace gpuprof::impl {

// Thread-safe.
class Labels {
 public:
  static Labels& Get();

  void Name(std::uint64_t address, std::uint64_t bytes, std::string_view label);
  // While on, changes are kept for Write.
  void SetRecording(bool on);
  // Has Write repeat every label that stands.
  void RepeatAll();
  // Returns whether any label is missing because there were too many.
  bool Write(ChunkBuilder& chunks, std::int64_t wall_minus_clock_ns);

 private:
  struct Label {
    std::uint64_t address;
    std::uint64_t bytes;
    std::string text;
    std::int64_t wall_ns;
  };

  std::mutex mutex_;
  std::multimap<std::uint64_t, Label> standing_;
  std::vector<Label> unwritten_;
  bool recording_ = false;
  bool overflowed_ = false;
};

}  // namespace gpuprof::impl
