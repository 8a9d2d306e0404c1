// What hits add up to. Counts, sizes and total times need no more than this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "lib/expect/hit.h"

namespace gpuprof::impl {

struct HitTotals {
  struct Amounts {
    std::int64_t hits = 0, count = 0, bytes = 0, ns = 0, longest_ns = 0;

    void Add(const Amounts& other);
  };

  Amounts sure, all;
  std::array<std::uint64_t, static_cast<std::size_t>(Doubt::kFreed) + 1> by_doubt{};
  std::uint64_t untimed = 0;  // or cut by an edge of the recording
  bool unsized = false;       // of GPU work, that the size of some is unknown

  void Add(const Model& model, const Hit& hit);
  void Add(const HitTotals& other);
};

}  // namespace gpuprof::impl
