#include "lib/report/presentation.h"

#include <memory>
#include <utility>

#include "absl/hash/hash.h"

namespace gpuprof::impl {

const Presentation& PresentationOf(const Table& table) {
  static const auto* const none = new Presentation;
  return table.presentation != nullptr ? *table.presentation : *none;
}

std::size_t Fingerprint(const TableRows& rows) { return absl::Hash<TableRows>()(rows); }

void KeepTimeUnit(Report& report) {
  for (Table& table : report.tables) {
    Presentation presentation = PresentationOf(table);
    presentation.readable_times = false;
    table.presentation = std::make_shared<const Presentation>(std::move(presentation));
  }
}

}  // namespace gpuprof::impl
