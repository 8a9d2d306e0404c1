// Reading traces, and turning them into tables.
//
//   auto trace = gpuprof::Load({"run.gpuprof"});
//   if (trace.ok()) std::cout << gpuprof::Summary(*trace);
//
// A Trace is decoded on first use and stays decoded while a copy of it lives. Everything here is
// thread-safe and needs no GPU.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/status.h>
#include <gpuprof/table.h>
#include <gpuprof/trace.h>
#include <gpuprof/version.h>

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace gpuprof {

// Merges trace files, folders of them, torch.profiler's JSON, and the SQLite files of nsys and
// nvprof. A cut or damaged trace loads, as partial. SQLite is loaded when a file first needs it.
GPUPROF_API Result<Trace> Load(const std::vector<std::string>& paths);

// Writes the format that the extension names: .pftrace for Perfetto, .json for Chrome, .sqlite in
// nsys's schema, or gpuprof's own .gpuprof. `path` is replaced whole or left as it was.
[[nodiscard]] GPUPROF_API Status Export(const Trace& trace, const std::string& path,
                                        const Filter& filter = {});

// Something that costs the program time.
struct Finding {
  std::string kind;      // a stable name, such as "um_ping_pong"
  std::string evidence;  // what was measured
  std::string fix;
  double cost_ns = 0;      // the time involved, by which findings are ranked
  double saving_ns = 0;    // an estimate of what the fix saves; at most `cost_ns`
  std::string range{};     // the innermost one that holds most of it; empty if there is none
  std::string location{};  // "Step (solver.cu:42)"; empty if the trace has no call stack for it
};

struct Report {
  Status status;                   // a bad filter, or a trace that could not be read
  std::vector<std::string> notes;  // what was recorded, where, and what is missing
  std::vector<Table> tables;       // the leading rows and columns of the main reports
  std::vector<Finding> findings;   // costliest first
};

// An overview and findings, then kernels, memory operations, ranges, Unified Memory and API calls.
GPUPROF_API Report Summary(const Trace& trace, const Filter& filter = {});

// One report with its arguments, such as "cuda_gpu_kern_sum:base" or "um_sum:rows=-1".
// `gpuprof stats --help` lists them.
GPUPROF_API Result<Table> Tabulate(const Trace& trace, std::string_view report,
                                   const Filter& filter = {});

GPUPROF_API std::string Render(const Report& report, const Style& style = {});

inline std::ostream& operator<<(std::ostream& out, const Report& report) {
  return out << Render(report);
}

}  // namespace gpuprof
