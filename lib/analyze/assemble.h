// The steps from freshly decoded records to a Model that reports can use.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "lib/analyze/intervals.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Runs all the steps, which follow in their order.
void AssembleModel(Model& model);

// Whether it only loaded the driver, as a launcher or a compile worker does. It may have been
// killed, as they often are, but it had not come as far as a context.
bool IsBystander(const Model& model, const Process& process);
// Leaves those out, if others have GPU work.
void DropBystanders(Model& model);

// Gives the shapes their call traits, and their kernels' names too.
void NameShapes(Model& model);
void NameCalls(Model& model);
// The last two are another tool's spellings, and may be empty.
KernelName KernelNameFrom(std::string_view mangled, std::string_view demangled,
                          std::string_view short_name);

// Sees that there is a window, and that each has usable edges.
void PrepareWindows(Process& process);

// A filtered export brings the gaps that were found in the whole trace. To seek them again in a
// part would count some twice, and take what was left out for lost. So they are put back at last.
using GapsByWindow = std::map<std::uint64_t, std::vector<Gap>>;
GapsByWindow SettledGaps(const Process& process);
void RestoreSettledGaps(const GapsByWindow& settled, Process& process);

// Runs the steps from here to KeepWindows, and indexes the ranges and the memory. The times and the
// result are CheckPendingWork's.
std::int64_t ArrangeProcess(const Model& model, Process& process, std::int64_t from_ns,
                            std::int64_t to_ns);

// All but the ranges. It renumbers the correlation ids if they need it.
void SortRecords(const Model& model, Process& process, bool ids_repeat = false);

// If correlation ids wrap or repeat, gives each call and its records a new one, and returns true.
// The records must be sorted, and then need sorting again. `ids_repeat` says that they do so in
// other parts of the trace, if not in this one.
bool RenumberCorrelations(Process& process, bool ids_repeat);

// Moves each flight recorder's begin back to the calls behind what still ran then. Returns the
// times that they were asked to keep.
Intervals WidenFlightRecorders(Process& process);

// Adds a gap for the conditional nodes of graphs that are older than CUPTI's attachment.
void CheckEarlyGraphs(const Model& model, Process& process);

// Gives the work in graphs' conditional nodes its launch's id, or else lists the launches that fit.
void LinkGraphBodies(const Model& model, Process& process);

// Adds gaps for the work that Stop cannot wait for, unless the trace shows that it had ended. It
// judges the calls that start between the two times, and returns the last Stop in doubt, or 0.
std::int64_t CheckPendingWork(const Model& model, Process& process, std::int64_t from_ns,
                              std::int64_t to_ns);

// Drops the records from outside the process's windows, but for what ran during `kept_time`. They
// must be sorted.
void KeepWindows(const Model& model, Process& process, const Intervals& kept_time);

// Checks calls against GPU records and times against each other, and adds gaps for what is amiss.
// `delivers` says whether any GPU record came from CUPTI, in a window or not.
void Reconcile(const Model& model, Process& process, bool delivers);

// Adds a gap for the ranks of a job that have no trace here.
void CheckRanks(Model& model);

// What several steps share.

inline constexpr char kNoEnd[] =
    "The trace has no end: the process was killed or crashed, is still running, or "
    "could not finish the file. Its last moments are missing.";

inline constexpr char kFilteredExport[] = "The export was filtered.";

// Whether it runs PyTorch's backward passes for a thread that waits.
inline bool IsAutogradWorker(const ThreadInfo& thread) {
  return thread.name.rfind("pt_autograd_", 0) == 0;
}

void SortWindows(Process& process);

inline bool IsOpen(const Model& model, const RangeEvent& range) {
  return (model.ShapeOf(range).flags & kRangeOpen) != 0;
}

inline bool HasGpuWork(const Process& process) {
  return !process.kernels.empty() || !process.copies.empty() || !process.memsets.empty();
}

// Whether a call was recorded by release 1.0, which gave it neither flags nor a stream.
inline bool LacksCallFacts(const Process& process, const Shape& call) {
  return call.flags == 0 && call.stream == 0 && process.info.producer.rfind("gpuprof 1.0.", 0) == 0;
}

}  // namespace gpuprof::impl
