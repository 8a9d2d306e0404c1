// What gpuprof::Visit does, for exporters that hold a Selection and need more of each record.
#pragma once

#include <gpuprof/records.h>

#include <cstdint>
#include <optional>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// Where the record that is being visited lies.
struct RecordPlace {
  const Process* process = nullptr;
  // In the process's range index: the ranges that it is in. A range or a mark is in itself.
  std::uint32_t node = kNone;
  // If it has no node, whether it may have been in a range all the same.
  bool in_doubt = false;
};

// Visits the selected records of every kind, or of `only` that one. `place` is set before each.
void VisitSelection(const Selection& selection, RecordVisitor& visitor, RecordPlace& place,
                    std::optional<Kind> only = std::nullopt);

}  // namespace gpuprof::impl
