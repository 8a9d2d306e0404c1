#include "lib/expect/hit_totals.h"

#include <algorithm>

namespace gpuprof::impl {

void HitTotals::Amounts::Add(const Amounts& other) {
  hits += other.hits;
  AddTo(count, other.count);
  AddTo(bytes, other.bytes);
  AddTo(ns, other.ns);
  longest_ns = std::max(longest_ns, other.longest_ns);
}

void HitTotals::Add(const Model& model, const Hit& hit) {
  const Amounts own{1, hit.count, hit.bytes, hit.event->duration(), hit.event->duration()};
  all.Add(own);
  if (hit.sure()) sure.Add(own);
  ++by_doubt[static_cast<std::size_t>(hit.doubt)];
  if (!hit.event->timed() || hit.cut) ++untimed;
  if (!model.ShapeOf(*hit.event).size()) unsized = true;
}

void HitTotals::Add(const HitTotals& other) {
  all.Add(other.all);
  sure.Add(other.sure);
  for (std::size_t i = 0; i < by_doubt.size(); ++i) by_doubt[i] += other.by_doubt[i];
  untimed += other.untimed;
  unsized |= other.unsized;
}

}  // namespace gpuprof::impl
