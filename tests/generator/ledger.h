// What a program did, as the program itself knows it.
#pragma once

#include <gpuprof/metric.h>
#include <gpuprof/trace.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "tests/generator/work.h"

namespace gpuprof::generator {

using internal::Subject;

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();
inline constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

// Where a number lies.
struct Interval {
  double low = 0;
  double high = 0;
};
inline Interval Exactly(double value) { return {value, value}; }

// When something happened: between two readings of the clock.
struct Moment {
  std::int64_t before_ns = kNever;
  std::int64_t after_ns = kNever;
};

// Steady, and never the same twice.
std::int64_t NowNs();

template <class F>
Moment Timed(F action) {
  const std::int64_t before_ns = NowNs();
  action();
  return {before_ns, NowNs()};
}

struct Period {
  Moment begin;
  Moment end;
};

// Records of one kind that one step is due to leave.
struct Entry {
  static constexpr int kAnyStream = -1;

  Subject subject = Subject::kKernels;
  std::string name;
  int thread = 0;
  int thread_id = 0;  // the operating system's
  Moment call;
  std::int64_t done_ns = kNever;  // by when its records had ended
  Interval count = Exactly(1);
  Interval bytes;    // of them all
  Interval time_ns;  // of each

  Direction direction = Direction::kUnknown;
  int stream = kAnyStream;  // an index of Ledger::streams

  std::optional<Work> launch;  // of a kernel that CUDA can be asked about
  Interval registers{0, 255};
  Interval occupancy{0, 1};
  Interval blocks{1, kUnbounded};
  Interval threads{1, 1024};
  Interval waves{0, kUnbounded};
  Interval shared_bytes{0, kUnbounded};
  Interval local_bytes{0, kUnbounded};

  std::optional<Work> transfer;  // of a copy or memset
  bool failed = false;           // of a call
  std::size_t range = 0;         // of a range: its index in the ledger

  std::string label;
  bool on_host = false;  // so its device is a matter of taste
  Moment freed;

  // Unified Memory goes by the time at which it moves, which may be as late as this.
  std::int64_t settled_ns = 0;
};

inline bool IsGpuWork(const Entry& entry) {
  return entry.subject == Subject::kKernels || entry.subject == Subject::kCopies ||
         entry.subject == Subject::kMemsets;
}

struct RangeEntry {
  std::string name;
  int thread = 0;
  Period open;
  int parent = -1;     // by a token
  bool roams = false;  // it ended on another thread
  int thread_id = 0;
  double bytes = 0;  // that it declared, if any
  double flops = 0;
};

// A call that waited for a stream, or for kAnyStream of the main context.
struct Drain {
  Moment call;
  int stream;
};

// Of the device.
struct Peaks {
  double bytes_per_second = 0;
  std::optional<double> flops_per_second;
};

struct StreamEntry {
  Stream stream;
  std::uint64_t id;  // CUDA's
};
inline int TagOf(int stream_index) { return stream_index + 2; }

// What a Stop or a Snapshot returned, and the times that it is to hold.
struct Recording {
  std::string title;
  Trace trace;
  std::vector<Period> windows;
};

struct Ledger {
  std::vector<Entry> entries;
  std::vector<RangeEntry> ranges;  // a token's parent comes before its child
  std::vector<StreamEntry> streams;
  std::vector<Drain> drains;
  std::vector<Period> sessions;
  std::vector<Recording> recordings;
  bool calls_were_off = false;  // in some Session, which decides for those that overlap it
  KernelCounts counted{};       // by the kernels themselves
  Peaks peaks;
  double clock_slack_ns = 0;  // by how much the trace's clocks may differ from the ledger's
};

// Empty if each kernel counted itself as often as the entries say.
std::string Miscounts(const Ledger& ledger);

// Times are counted from the first.
std::string TextOf(const Ledger& ledger);
std::string TextOf(Interval interval);

}  // namespace gpuprof::generator
