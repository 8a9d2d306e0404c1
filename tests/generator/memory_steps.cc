#include "tests/generator/memory_steps.h"

#include <gpuprof/range.h>

namespace gpuprof::generator {
namespace {

// How many faults and pieces there are is up to the driver.
constexpr Interval kSome{1, kUnbounded};

bool IsOnHost(Memory memory) {
  return memory != Memory::kDevice && memory != Memory::kPool && memory != Memory::kVirtual;
}

Interval WaitsToFree(Memory memory) {
  if (memory == Memory::kPool) return {};
  return memory == Memory::kRegistered || memory == Memory::kVirtual ? Interval{0, 1} : Exactly(1);
}

Entry UnifiedMemoryEntry(Subject subject, Moment call, const std::string& label) {
  Entry entry = Bookkeeper::Begin(subject, call, kSome);
  entry.label = label;
  entry.settled_ns = call.after_ns;
  return entry;
}

}  // namespace

void MemorySteps::Do(const step::Allocate& allocate) {
  if (allocations_[allocate.allocation]) return;
  void* address = nullptr;
  const Moment call = Timed([&] { address = backend_.Allocate(allocate); });
  if (!allocate.label.empty())
    NameMemory(address, static_cast<std::size_t>(allocate.bytes), allocate.label);
  Entry entry = Bookkeeper::Begin(Subject::kAllocations, call);
  entry.bytes = Exactly(static_cast<double>(allocate.bytes));
  entry.label = allocate.label;
  entry.on_host = IsOnHost(allocate.memory);
  allocations_[allocate.allocation] = {allocate, address, books_.Add(entry)};
  if (allocate.memory == Memory::kDevice) books_.AddCall("cudaMalloc", call);
  if (allocate.memory == Memory::kManaged)
    books_.Add(UnifiedMemoryEntry(Subject::kCpuPageFaults, call, allocate.label));
}

void MemorySteps::Do(const step::Free& free) {
  std::optional<Allocation>& allocation = allocations_[free.allocation];
  if (!allocation) return;
  const step::Allocate& made = allocation->made;
  if (made.memory == Memory::kManaged) work_.Do(step::WaitForDevice{});
  const Moment call = Timed([&] { backend_.Free(made, allocation->address); });
  // The manual asks for this, since the address may be used again while no Session is open.
  if (!made.label.empty())
    NameMemory(allocation->address, static_cast<std::size_t>(made.bytes), "");
  books_.Edit([&](Ledger& ledger) { ledger.entries[allocation->entry].freed = call; });
  if (const Interval waits = WaitsToFree(made.memory); waits.high > 0) books_.AddWaits(call, waits);
  allocation.reset();
}

void MemorySteps::Do(const step::Migrate& migrate) {
  std::optional<Allocation>& allocation = allocations_[migrate.allocation];
  if (!allocation || allocation->made.memory != Memory::kManaged) return;
  const step::Allocate& made = allocation->made;
  const bool to_device = !allocation->on_device;
  allocation->on_device = to_device;

  // So the pages are where the ledger has them, and no other kernel can be taken for the cause.
  work_.Do(step::WaitForDevice{});
  const int stream = work_.IndexOf(kNonBlockingStream);
  const Moment call = Timed([&] {
    backend_.Migrate(allocation->address, made.bytes, to_device, migrate.prefetch, TagOf(stream));
  });
  const auto add = [&](Entry entry) {
    if (migrate.prefetch || to_device) entry.settled_ns = kNever;  // until the next wait
    books_.Add(std::move(entry));
  };
  Entry moved = UnifiedMemoryEntry(Subject::kMigrations, call, made.label);
  moved.direction = to_device ? Direction::kHostToDevice : Direction::kDeviceToHost;
  moved.bytes = Exactly(static_cast<double>(made.bytes));
  add(moved);
  if (!migrate.prefetch) {
    add(UnifiedMemoryEntry(to_device ? Subject::kGpuPageFaults : Subject::kCpuPageFaults, call,
                           made.label));
    if (to_device) work_.AddKernel(kTouchKernel, call, stream);
  }
  if (migrate.wait) work_.Do(step::WaitForDevice{});
}

}  // namespace gpuprof::generator
