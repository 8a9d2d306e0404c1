// What CUDA calls mean for memory and for waiting, by their names.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

enum class CallRole : std::uint8_t {
  kOther,
  // Contexts.
  kCreatesContext,
  kSwitchesContext,
  kDestroysContext,
  kRetainsPrimaryContext,
  kReleasesPrimaryContext,
  kResetsPrimaryContext,
  kLoadsModule,
  // Allocations.
  kAllocatesFromPool,
  kFrees,  // at once, not in stream order
  kUnregisters,
  kAddsAllocationNode,
  kLaunchesGraph,
  // Virtual memory management: cuMemCreate and its kin.
  kCreatesHandle,
  kRetainsHandle,
  kReleasesHandle,
  kMapsHandle,
  kSetsAccess,
  kUnmapsHandle,
  // Advice and discards, which let managed pages change hands without a migration.
  kAdvises,
  kPolls,
  kCopiesBatch,
};

// Looks each name up once.
class CallRoles {
 public:
  explicit CallRoles(const Model& model) : model_(model), by_shape_(model.shapes.size(), kUnread) {}

  CallRole Of(const Event& call) {
    if (by_shape_[call.shape] == kUnread) by_shape_[call.shape] = Read(call);
    return by_shape_[call.shape];
  }
  // A call that is missing or failed has no role.
  CallRole OfSuccessful(const Event* call) {
    return call != nullptr && model_.ShapeOf(*call).result == 0 ? Of(*call) : CallRole::kOther;
  }

 private:
  static constexpr auto kUnread = static_cast<CallRole>(UINT8_MAX);
  [[nodiscard]] CallRole Read(const Event& call) const;

  const Model& model_;
  std::vector<CallRole> by_shape_;
};

}  // namespace gpuprof::impl
