#include "lib/record/sources/facts/cuda_facts.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <tuple>
#include <utility>

namespace gpuprof::impl {
namespace {

// A key is the correlation id, above these two bits and the flags.
constexpr std::uint64_t kWritten = std::uint64_t{1} << 31;
constexpr std::uint64_t kHoldsKernel = std::uint64_t{1} << 30;

}  // namespace

bool KernelFacts::operator==(const KernelFacts& other) const {
  return std::tie(block_threads, dynamic_shared_bytes, resident_blocks, name) ==
         std::tie(other.block_threads, other.dynamic_shared_bytes, other.resident_blocks,
                  other.name);
}

std::size_t KernelFacts::Hash::operator()(const KernelFacts& kernel) const {
  return std::hash<std::string>()(kernel.name) + 31 * kernel.block_threads +
         kernel.dynamic_shared_bytes / 4;
}

bool GraphFacts::operator==(const GraphFacts& other) const {
  return std::tie(conditional, branches, updated, allocates, surely_works, names_suspect,
                  kernels) == std::tie(other.conditional, other.branches, other.updated,
                                       other.allocates, other.surely_works, other.names_suspect,
                                       other.kernels);
}

std::size_t GraphFacts::Hash::operator()(const GraphFacts& graph) const {
  std::size_t hash = 0;
  for (const KernelFacts* kernel : graph.kernels)
    hash = 31 * hash + reinterpret_cast<std::uintptr_t>(kernel) / alignof(std::max_align_t);
  return hash;
}

std::unique_ptr<CallNotes::Slot[], void (*)(void*)> CallNotes::MakeSlots() {
  auto* slots = static_cast<Slot*>(std::calloc(kSlots, sizeof(Slot)));
  if (slots == nullptr) throw std::bad_alloc();
  return {slots, std::free};
}

void CallNotes::Write(std::uint32_t correlation, const CallNote& note) noexcept {
  Slot& slot = slots_[correlation % kSlots];
  const bool kernel = note.kernel != nullptr;
  slot.key.store(0, std::memory_order_relaxed);
  const std::uint64_t ids = std::uint64_t{note.context} << 32 | note.stream;
  slot.payload.store(kernel ? reinterpret_cast<std::uintptr_t>(note.kernel) : ids,
                     std::memory_order_release);
  slot.key.store(std::uint64_t{correlation} << 32 | kWritten | (kernel ? kHoldsKernel : note.flags),
                 std::memory_order_release);
}

std::optional<CallNote> CallNotes::Read(std::uint32_t correlation) const {
  const Slot& slot = slots_[correlation % kSlots];
  const std::uint64_t key = slot.key.load(std::memory_order_acquire);
  const std::uint64_t payload = slot.payload.load(std::memory_order_acquire);
  const bool whole = (key & kWritten) != 0 && slot.key.load(std::memory_order_relaxed) == key;
  if (!whole || key >> 32 != correlation) return std::nullopt;
  if ((key & kHoldsKernel) != 0) return CallNote{reinterpret_cast<const KernelFacts*>(payload)};
  return CallNote{nullptr, static_cast<std::uint32_t>(key & (kHoldsKernel - 1)),
                  static_cast<std::uint32_t>(payload), static_cast<std::uint32_t>(payload >> 32)};
}

void CallNotes::Clear() {
  // Only those that were written, so that the others' pages stay untouched.
  for (std::size_t i = 0; i < kSlots; ++i) {
    if (slots_[i].key != 0) slots_[i].key = 0;
  }
}

GraphTable::~GraphTable() {
  for (std::atomic<Page*>& page : pages_) delete page;
}

void GraphTable::Clear() {
  for (Page* page : pages_) {
    if (page != nullptr) std::fill(page->begin(), page->end(), nullptr);
  }
}

void GraphTable::Set(std::uint32_t id, GraphFacts graph) {
  constexpr std::size_t kMaxKernelsKept = 4 << 20;
  if (id / kPageIds >= pages_.size()) return;
  std::atomic<Page*>& page = pages_[id / kPageIds];
  if (page == nullptr) {
    auto fresh = std::make_unique<Page>();
    Page* none = nullptr;
    if (page.compare_exchange_strong(none, fresh.get())) std::ignore = fresh.release();
  }
  std::sort(graph.kernels.begin(), graph.kernels.end());
  graph.kernels.erase(std::unique(graph.kernels.begin(), graph.kernels.end()), graph.kernels.end());
  graph.kernels.shrink_to_fit();
  // Without its kernels, a graph's occupancies are unknown, and its suspect names are in doubt.
  const bool is_new = distinct_.Find(graph) == nullptr;
  if (is_new && kernels_kept_.fetch_add(graph.kernels.size()) > kMaxKernelsKept) graph.kernels = {};
  (*page)[id % kPageIds] = distinct_.Intern(std::move(graph));
}

const GraphFacts* GraphTable::Find(std::uint32_t id) const {
  const Page* page = id / kPageIds < pages_.size() ? pages_[id / kPageIds].load() : nullptr;
  return page == nullptr ? nullptr : (*page)[id % kPageIds].load();
}

void CudaFacts::ForgetAttachment() {
  notes.Clear();
  graphs.Clear();
  first_unload_ns = 0;
  open_captures = 0;
}

}  // namespace gpuprof::impl
