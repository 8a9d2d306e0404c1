// The one process in a file of torch.profiler or nvprof, while its records are gathered.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/analyze/read_limit.h"
#include "lib/format/trace_builder.h"

namespace gpuprof::impl {

// A process lists at most this many devices, threads or streams, with names of at most this size.
inline constexpr std::size_t kMaxImportedEntries = 4096;
inline constexpr std::size_t kMaxImportedLabelBytes = 256;

class ImportedProcess {
 public:
  // `level` is zstd's. `memory` is charged for the frames, and may be shared by several files.
  ImportedProcess(int level, Allowance& memory) : builder_(level), memory_(memory) {}

  ProcessInfo info;
  WindowInfo window;

  ChunkBuilder& chunks() { return builder_.chunks(); }
  void Add(Kind kind, const Shape& shape, const Row& row);
  // The first is the process's own. A second puts attribution in doubt.
  void NotePid(std::uint32_t pid);

  // The sources that have records.
  [[nodiscard]] Sources seen() const { return seen_; }
  // Those, and the ones that must have been traced along with them, and so are a true zero.
  [[nodiscard]] Sources traced() const;
  // Says that those of `sources` that the window does not claim are off.
  void LeaveOff(Sources sources, const std::string& cause, const std::string& remedy);

  // Closes the window around the records.
  std::vector<Segment> Finish();

 private:
  void ChargeFrames();

  TraceBuilder builder_;
  Allowance& memory_;
  std::uint64_t charged_bytes_ = 0;
  Sources seen_ = 0;
  std::optional<std::uint32_t> pid_;
  bool several_pids_ = false;
  std::int64_t earliest_ns_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t latest_ns_ = 0;
};

// For the frames of all the files that are read at once.
Allowance AllowanceForImports();

}  // namespace gpuprof::impl
