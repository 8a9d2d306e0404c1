#include "lib/record/sources/facts/cuda_facts.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <tuple>
#include <utility>

namespace gpuprof::impl {

bool KernelFacts::operator==(const KernelFacts& other) const {
  return std::tie(block_threads, dynamic_shared_bytes, resident_blocks, local_bytes, name) ==
         std::tie(other.block_threads, other.dynamic_shared_bytes, other.resident_blocks,
                  other.local_bytes, other.name);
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
