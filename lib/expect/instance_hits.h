// The hits of each instance of a range, in one process.
//
// Where instances nest or overlap, a hit belongs to many, and a list for each would take quadratic
// time and memory. So a hit is kept once, on a shelf whose order puts an instance's hits side by
// side: by their place in the tree of ranges, or by the time of their launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "lib/analyze/range_matcher.h"
#include "lib/expect/hit_totals.h"

namespace gpuprof::impl {

// An instance is a position in the matcher's instances().
class InstanceHits {
 public:
  // `by_time` is for EachDuring.
  InstanceHits(const Model& model, const Process& process, RangeMatcher matcher, bool by_time);

  [[nodiscard]] const RangeMatcher& matcher() const { return matcher_; }

  // Returns how many bytes it took.
  std::size_t Add(Hit hit, absl::Span<const Origin> origins);
  // After the last Add, and before all that follows.
  void Finish();

  [[nodiscard]] HitTotals TotalsOf(std::size_t instance) const;
  // By their starts.
  [[nodiscard]] std::vector<Hit> HitsOf(std::size_t instance) const;
  // Of all the instances together, in no order.
  [[nodiscard]] bool AnyHit(absl::FunctionRef<bool(const Hit&)> predicate) const;

 private:
  class Shelf {
   public:
    struct Entry {
      std::int64_t key;
      Hit hit;
    };

    void Add(std::int64_t key, const Hit& hit) { entries_.push_back({key, hit}); }
    void Finish(const Model& model);
    [[nodiscard]] absl::Span<const Entry> all() const { return entries_; }
    // Both keys are included.
    [[nodiscard]] absl::Span<const Entry> Between(std::int64_t first, std::int64_t last) const;
    // In logarithmic time. `part` is a part of all().
    void AddUp(const Model& model, absl::Span<const Entry> part, HitTotals& totals) const;

   private:
    std::vector<Entry> entries_;
    // A binary heap's layout: the second half has a block of entries each, and any other element
    // is the sum of its two children.
    std::vector<HitTotals> sums_;
  };

  // The nodes at and below one node of an instance, as places in a depth-first walk.
  struct Subtree {
    std::uint32_t instance, first, last;
  };

  void WalkTree();
  std::size_t List(const Hit& hit, absl::Span<const Origin> origins);
  void ForEachPart(std::size_t instance,
                   absl::FunctionRef<void(const Shelf&, absl::Span<const Shelf::Entry>)> fn) const;

  const Model& model_;
  const Process& process_;
  RangeMatcher matcher_;
  bool by_time_;
  std::vector<std::uint32_t> place_of_node_;
  std::vector<Subtree> subtrees_;  // by instance; those of one do not overlap

  Shelf in_tree_;     // by their node's place
  Shelf meanwhile_;   // by time; they go with every instance that was open
  Shelf in_roaming_;  // by time; they go with those of the open ones that roam
  Shelf listed_;      // by instance, once for each; the few that fit none of those
};

}  // namespace gpuprof::impl
