// What a finder is given, and what it gives back. To add a kind of finding, write its function in
// this folder, declare it here, and give it a row in findings.cc.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/analyze/call_sites.h"
#include "lib/analyze/fault_traffic.h"
#include "lib/analyze/selection.h"
#include "lib/report/findings/witnesses.h"

namespace gpuprof::impl {

// A finding whose range and line are still to be told.
struct Suspect {
  std::string subject;  // tells findings of one kind apart
  std::int64_t cost_ns = 0;
  std::int64_t saving_ns = 0;  // is cut to the cost
  std::string evidence;
  std::string fix;
  Witnesses witnesses;
  std::string location{};  // if the line to blame is not that of the witnesses' calls
};

// The search for one process's findings.
class Search {
 public:
  Search(const Selection& selected, const Process& searched);

  const Selection& selection;
  const Model& model;
  const Process& process;
  const CallSites sites;

  // What is done once, before the steady state, is no finding. Whoever filters by range or time has
  // chosen what to look at, and then nothing is set-up.
  [[nodiscard]] bool IsSetUp(const Event& record) const { return record.start < steady_from_; }

  // From the first selected kernel after set-up to the last, which leaves out loading the input and
  // fetching the result. The busy time includes whatever else ran among those kernels.
  [[nodiscard]] std::int64_t busy_ns() const { return busy_ns_; }
  [[nodiscard]] std::int64_t span_ns() const { return span_ns_; }
  [[nodiscard]] std::int64_t idle_ns() const { return span_ns_ - busy_ns_; }
  [[nodiscard]] std::int64_t kernels() const { return kernels_; }

  [[nodiscard]] const std::vector<FaultTraffic>& fault_traffic() const { return fault_traffic_; }

 private:
  std::int64_t steady_from_ = 0;
  std::int64_t busy_ns_ = 0, span_ns_ = 0, kernels_ = 0;
  std::vector<FaultTraffic> fault_traffic_;
};

using Finder = std::vector<Suspect>(const Search&);
Finder FindLaunchBound, FindSyncInLoop, FindAllocationInLoop, FindSerialCopies, FindPageableCopy,
    FindPageableAsyncCopy, FindSmallGrid, FindLeak, FindFailedCalls, FindUmPingPong, FindUmOnDemand,
    FindUmThrashing;

// What happens in fewer rounds than this is no loop.
inline constexpr std::int64_t kLoopRounds = 3;

// For sentences.
std::string TimeInWords(std::int64_t ns);
std::string SizeInWords(std::int64_t bytes);
std::string CountInWords(std::int64_t count, const char* noun);
std::string KernelInWords(const Model& model, const Event& kernel);  // kernel "scale"

}  // namespace gpuprof::impl
