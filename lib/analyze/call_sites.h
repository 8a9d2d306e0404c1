// The line of the user's own code that made a call.
#pragma once

#include <optional>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Resolving a line is slow, so ask only for the records that are shown.
class CallSites {
 public:
  CallSites(const Model& model, const Process& process) : model_(model), process_(process) {}

  // Of a call, or of the call behind a record that has its correlation id. Nothing if that call has
  // no stack.
  [[nodiscard]] std::optional<CodeLocation> Of(const Event& record) const;

 private:
  const Model& model_;
  const Process& process_;
};

}  // namespace gpuprof::impl
