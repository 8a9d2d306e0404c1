#include "tests/generator/settle.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace gpuprof::generator {
namespace {

// When the first wait for this work returned.
std::int64_t DrainedNs(const Entry& work, const Ledger& ledger) {
  const bool in_main_context =
      work.stream == Entry::kAnyStream ||
      ledger.streams[static_cast<std::size_t>(work.stream)].stream != kOtherContextStream;
  std::int64_t drained_ns = kNever;
  for (const Drain& drain : ledger.drains) {
    const bool covers =
        drain.stream == Entry::kAnyStream ? in_main_context : drain.stream == work.stream;
    if (covers && work.call.after_ns < drain.call.before_ns)
      drained_ns = std::min(drained_ns, drain.call.after_ns);
  }
  return drained_ns;
}

void SettleLaunch(const Work& launch, const KernelFacts& facts, Entry& entry) {
  const int blocks = 2 * (entry.stream == Entry::kAnyStream ? kNoTag : TagOf(entry.stream));
  entry.registers = {static_cast<double>(facts.least_registers),
                     static_cast<double>(facts.most_registers)};
  entry.blocks = Exactly(blocks);
  entry.threads = Exactly(launch.block);
  entry.shared_bytes = Exactly(facts.static_shared_bytes + launch.shared_bytes);
  entry.local_bytes = Exactly(facts.local_bytes);
  if (facts.resident_blocks)
    entry.waves = Exactly(blocks / static_cast<double>(*facts.resident_blocks));
  if (facts.occupancy) entry.occupancy = Exactly(*facts.occupancy);
  if (facts.duration_ns) entry.time_ns = Exactly(static_cast<double>(*facts.duration_ns));
}

}  // namespace

void Settle(Ledger& ledger, Backend& backend) {
  // Of a duration, since the trace's clocks are not the ledger's.
  constexpr double kSlackNs = 1e6;
  ledger.counted = backend.End();
  const std::int64_t end_ns = NowNs();
  ledger.peaks = backend.PeaksOfDevice();
  ledger.clock_slack_ns = backend.ClockSlackNs();
  const std::optional<std::int64_t> transfer_ns = backend.TransferNs();
  for (Entry& entry : ledger.entries) {
    const bool on_host = entry.subject == Subject::kApiCalls || entry.subject == Subject::kSyncs;
    entry.done_ns = on_host ? entry.call.after_ns : end_ns;
    if (IsGpuWork(entry)) entry.done_ns = std::min(end_ns, DrainedNs(entry, ledger));
    entry.time_ns.high = static_cast<double>(entry.done_ns - entry.call.before_ns) + kSlackNs;
    entry.settled_ns = std::min(entry.settled_ns, end_ns);
    if (entry.launch) SettleLaunch(*entry.launch, backend.FactsOf(*entry.launch), entry);
    // The copies of a batch may share one record, and its time.
    if (transfer_ns && entry.transfer && entry.transfer->way != Way::kBatch)
      entry.time_ns = Exactly(static_cast<double>(*transfer_ns));
  }
}

}  // namespace gpuprof::generator
