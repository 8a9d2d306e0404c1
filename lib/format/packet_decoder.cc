#include "lib/format/packet_decoder.h"

#include <algorithm>
#include <vector>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// A gap's sentences are printed as they stand. Those that gpuprof wrote need no escaping.
std::string Sentences(const std::string& text) {
  std::string printable = Printable(text.substr(0, 1 << 14));
  for (std::size_t at = 0; (at = printable.find("\\\\", at)) != std::string::npos; ++at) {
    printable.erase(at, 1);
  }
  return printable;
}

// No sum of a few of these times can overflow.
SampledInfo Decode(const format::Sampled& message) {
  const auto time = [](std::int64_t ns) {
    return std::clamp<std::int64_t>(ns, 0, std::int64_t{1} << 56);
  };
  return {time(message.unseen_before_ns()), time(message.unseen_after_ns()),
          time(message.attach_ns()), time(message.detach_ns()), message.stayed_attached()};
}

// So that they can be searched. Of those that share a key, the first holds.
template <class T, class Key>
void SortByKey(std::vector<T>& items, Key T::*key) {
  std::stable_sort(items.begin(), items.end(),
                   [&](const T& a, const T& b) { return a.*key < b.*key; });
}

}  // namespace

ProcessInfo Decode(const format::Process& message) {
  ProcessInfo process;
  process.producer = message.producer();
  process.host = message.host();
  process.pid = message.pid();
  process.program = message.program();
  if (message.has_rank() && message.rank() >= 0) process.rank = message.rank();
  process.ranks = message.ranks();
  process.job = message.job();
  process.driver_version = message.driver_version();
  process.driver_path = message.driver_path();
  process.cupti_version = message.cupti_version();
  process.cupti_path = message.cupti_path();
  for (const format::Device& d : message.devices()) {
    process.devices.push_back({d.id(), d.name(), d.compute_major(), d.compute_minor(),
                               d.multiprocessors(), d.memory_bytes(), d.warps_per_sm(),
                               d.blocks_per_sm(), d.registers_per_sm(), d.shared_bytes_per_sm(),
                               d.memory_bytes_per_second(), d.clock_hz()});
  }
  for (const format::Module& m : message.modules()) {
    process.modules.push_back({m.path(), m.build_id(), m.bias(), m.begin(), m.end()});
  }
  for (const format::Thread& t : message.threads()) process.threads.push_back({t.id(), t.name()});
  for (const format::Symbol& s : message.symbols()) {
    process.symbols.push_back({s.address(), s.function(), s.file(), s.line()});
  }
  for (const format::Stream& s : message.streams()) {
    const auto cuda_id = s.has_cuda_id() ? std::optional(s.cuda_id()) : std::nullopt;
    process.streams.push_back({s.id(), cuda_id, s.is_default(), s.name()});
  }
  SortByKey(process.threads, &ThreadInfo::id);
  SortByKey(process.streams, &StreamInfo::id);
  SortByKey(process.symbols, &SymbolInfo::address);
  return process;
}

WindowInfo Decode(const format::Window& message) {
  WindowInfo window;
  window.id = message.id();
  window.begin_ns = message.begin_ns();
  window.end_ns = message.end_ns();
  window.closed = message.closed();
  window.shared_begin = message.shared_begin();
  window.shared_end = message.shared_end();
  window.keep_all = message.keep_all();
  window.forced = message.forced();
  window.sources = message.sources() & kAllSources;
  for (const format::Gap& gap : message.gaps()) {
    // What a later version adds is read as the most cautious thing that this one knows.
    const bool known = gap.state() >= 0 && gap.state() <= format::Gap::OFF && gap.effect() >= 0 &&
                       gap.effect() <= format::Gap::UNSURE;
    window.gaps.push_back(
        {gap.sources() & kAllSources,
         known ? static_cast<CoverageState>(gap.state()) : CoverageState::kPartial,
         Sentences(gap.cause()), Sentences(gap.remedy()), gap.records(),
         known ? static_cast<Gap::Effect>(gap.effect()) : Gap::Effect::kUnsure});
  }
  for (const std::string& call : message.muted_calls())
    window.muted_calls.push_back(Printable(call));
  window.first_chunk = message.first_chunk();
  window.last_chunk = message.last_chunk();
  window.rows = message.rows();
  window.wall_minus_clock_ns = message.wall_minus_clock_ns();
  window.kernel_filter = message.kernel_filter();
  window.retained_from_ns = message.retained_from_ns();
  window.notes_from = message.notes_from();
  if (message.has_sampled()) window.sampled = Decode(message.sampled());
  return window;
}

}  // namespace gpuprof::impl
