// The names of the streams and threads whose ids a table holds.
#pragma once

#include <gpuprof/table.h>

#include "lib/analyze/model.h"
#include "lib/report/presentation.h"

namespace gpuprof::impl {

// For the columns Strm, Stream, TID and Thread. An id that processes name differently gets no name.
void NameIds(const Model& model, const std::vector<Column>& columns, const RowStream& rows,
             Presentation& presentation);

}  // namespace gpuprof::impl
