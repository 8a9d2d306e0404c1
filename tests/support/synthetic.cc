#include "tests/support/synthetic.h"

#include "lib/format/trace_builder.h"

namespace gpuprof::testing {

using impl::Kind;

Synthetic::Synthetic() {
  process.pid = 100;
  process.program = "synthetic";
  process.devices = {{0, "H100", 9, 0, 132, 0, 64, 32, 65536, 233472}};
  window.begin_ns = kOrigin;
  window.end_ns = kOrigin + 1000000000000;
  window.sources = impl::kAllSources;
}

Synthetic::Entry& Synthetic::Add(Kind kind, const std::string& name, std::int64_t start,
                                 std::int64_t end) {
  return entries.emplace_back(Entry{kind, {}, {kOrigin + start, kOrigin + end, last_id_}, name});
}

Synthetic::Entry& Synthetic::Range(const std::string& name, std::int64_t start, std::int64_t end,
                                   std::uint32_t thread) {
  ++last_id_;
  Entry& entry = Add(Kind::kRange, name, start, end);
  entry.shape.thread = thread;
  return entry;
}

Synthetic::Entry& Synthetic::Call(const std::string& name, std::int64_t at, std::uint32_t thread) {
  ++last_id_;
  Entry& entry = Add(Kind::kCall, name, at, at + 10);
  entry.shape.thread = thread;
  return entry;
}

Synthetic::Entry& Synthetic::Kernel(const std::string& name, std::int64_t at, std::int64_t start,
                                    std::int64_t end, std::uint32_t thread) {
  Call("cudaLaunchKernel_v7000", at, thread);
  Entry& entry = Add(Kind::kKernel, name, start, end);
  impl::Shape& s = entry.shape;
  s.grid_x = s.grid_y = s.grid_z = s.block_y = s.block_z = s.context = 1;
  s.block_x = 256;
  s.registers = 32;
  s.stream = 7;
  return entry;
}

Synthetic::Entry& Synthetic::Copy(std::uint32_t kind, std::uint64_t bytes, std::int64_t at,
                                  std::int64_t start, std::int64_t end, const std::string& call) {
  Call(call, at);
  Entry& entry = Add(Kind::kCopy, "", start, end);
  entry.shape.type = kind;
  entry.shape.bytes = bytes;
  entry.shape.stream = 7;
  return entry;
}

Synthetic::Entry& Synthetic::Allocate(std::uint64_t address, std::uint64_t bytes, std::int64_t at) {
  Call(bytes == 0 ? "cudaFree_v3020" : "cudaMallocManaged_v6000", at);
  Entry& entry = Add(Kind::kAllocation, "", at, at);
  entry.shape.type = bytes == 0 ? impl::kRelease : impl::kAllocate;
  entry.shape.target_memory = 5;
  entry.row.address = address;
  entry.row.value = bytes;
  return entry;
}

Synthetic::Entry& Synthetic::Free(std::uint64_t address, std::int64_t at) {
  return Allocate(address, 0, at);
}

Synthetic::Entry& Synthetic::Label(const std::string& label, std::uint64_t address,
                                   std::uint64_t bytes, std::int64_t at) {
  Entry& entry = Add(Kind::kLabel, label, at, at);
  entry.row = {entry.row.start, entry.row.end, 0, address, bytes};
  return entry;
}

Synthetic::Entry& Synthetic::Um(std::uint32_t type, std::uint64_t address, std::uint64_t value,
                                std::int64_t start, std::int64_t end, std::uint32_t flags) {
  Entry& entry = Add(Kind::kUm, "", start, end);
  entry.shape.type = type;
  entry.shape.flags = flags;
  entry.row = {entry.row.start, entry.row.end, 0, address, value};
  return entry;
}

void Synthetic::LoseCall() { entries.erase(entries.end() - 2); }

std::vector<impl::Segment> Synthetic::Segments(std::size_t rows_per_chunk) const {
  impl::TraceBuilder builder(1, rows_per_chunk);
  for (const Entry& entry : entries) {
    impl::Shape shape = entry.shape;
    shape.name = builder.chunks().Name(entry.name);
    builder.chunks().Add(entry.kind, shape, entry.row);
  }
  return builder.Finish(process, window);
}

Synthetic RandomWorkload(std::mt19937& random) {
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(limit));
  };
  Synthetic trace;
  constexpr std::uint64_t kBase = 0x7F0000000000;
  trace.Allocate(kBase, 1 << 20, 1);
  trace.Allocate(kBase + (1 << 20), 1 << 20, 20);
  trace.Label("first", kBase, 1 << 20, 40);
  for (std::int64_t at = 1000; at < 200000; at += 1000) {
    const auto thread = static_cast<std::uint32_t>(1 + below(2));
    if (below(4) != 0) trace.Range("outer" + std::to_string(below(2)), at, at + 900, thread);
    if (below(2) != 0) trace.Range("inner", at + 100, at + 300 + below(500), thread);
    for (std::int64_t call = at + 50; call < at + 800; call += 100 + below(300)) {
      const std::int64_t start = call + 20 + 10 * below(50);
      trace.Kernel("kernel" + std::to_string(below(4)), call, start, start + 10 * below(90), thread)
          .shape.stream = static_cast<std::uint32_t>(7 + below(2));
    }
    if (below(3) == 0)
      trace.Copy(static_cast<std::uint32_t>(1 + below(2)),
                 static_cast<std::uint64_t>(1 + below(5000)), at + 920, at + 940, at + 990);
    const auto type = static_cast<std::uint32_t>(1 + below(8));
    const std::int64_t start = at + below(900);
    const bool instant =
        type == impl::kUmCpuFault || type == impl::kUmThrashing || type == impl::kUmRemoteMap;
    trace.Um(type, kBase + 65536 * static_cast<std::uint64_t>(below(40)),
             type == impl::kUmGpuFault ? 3 : 4096, start, start + (instant ? 0 : 1 + below(2000)),
             static_cast<std::uint32_t>(1 + below(4)));
  }
  return trace;
}

}  // namespace gpuprof::testing
