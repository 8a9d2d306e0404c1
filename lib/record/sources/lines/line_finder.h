// From a program counter to its source line, by the line tables of the modules' cubins.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "lib/base/mutex.h"
#include "lib/record/cupti/perf_library.h"
#include "lib/record/sources/lines/pc_record.h"

namespace gpuprof::impl {

struct SourceLine {
  std::string function;  // mangled
  std::string file;      // empty if its module has no line table
  std::uint32_t line = 0;

  bool operator<(const SourceLine& other) const {
    return std::tie(function, file, line) < std::tie(other.function, other.file, other.line);
  }
};

class LineFinder {
 public:
  explicit LineFinder(std::shared_ptr<const PerfLibrary> perf) : perf_(std::move(perf)) {}

  // Copies a cubin, if it has a line table. False if that would take all the copies past
  // `most_bytes`. Thread-safe.
  bool Keep(std::string_view cubin, std::uint64_t most_bytes);
  // For one thread at a time.
  const SourceLine& Find(const PcRecord& pc);

 private:
  [[nodiscard]] const std::string* CubinOf(std::uint64_t crc) const;
  void Resolve(const PcRecord& pc, SourceLine& place) const;

  const std::shared_ptr<const PerfLibrary> perf_;
  // By cubin, function and offset.
  std::map<std::tuple<std::uint64_t, std::uint32_t, std::uint64_t>, SourceLine> found_;

  mutable Mutex mutex_;
  std::unordered_map<std::uint64_t, std::string> cubins_ ABSL_GUARDED_BY(mutex_);  // by CRC
  std::uint64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace gpuprof::impl
