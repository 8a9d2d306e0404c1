#include "lib/report/findings/recurring_copies.h"

namespace gpuprof::impl {

RecurringCopies::RecurringCopies(const Search& search) : search_(search) {
  const Array<Event>& kernels = search.process.kernels;
  const Event* next_kernel = kernels.begin();
  search.selection.ForEach(search.process, Kind::kCopy, [&](const Event& copy) {
    if (search.IsSetUp(copy)) return;
    while (next_kernel != kernels.end() && next_kernel->start <= copy.start) ++next_kernel;
    const std::int64_t kernels_before = next_kernel - kernels.begin();
    Rounds& rounds = rounds_[LikenessOf(copy)];
    if (kernels_before != rounds.kernels_at_last) rounds = {rounds.count + 1, kernels_before};
  });
}

std::int64_t RecurringCopies::RoundsOf(const Event& copy) const {
  const auto found = rounds_.find(LikenessOf(copy));
  return found == rounds_.end() || search_.IsSetUp(copy) ? 0 : found->second.count;
}

RecurringCopies::Likeness RecurringCopies::LikenessOf(const Event& copy) const {
  const Shape& shape = search_.model.ShapeOf(copy);
  return {shape.type, 64 - __builtin_clzll(shape.bytes | 1)};
}

}  // namespace gpuprof::impl
