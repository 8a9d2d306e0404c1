// Reads the JSON that torch.profiler exports, gzipped or not, as a stream.
#pragma once

#include <string_view>
#include <vector>

#include "lib/analyze/read_limit.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {

// How gpuprof's own export in Chrome's format begins.
inline constexpr std::string_view kChromeExportStart = R"({"displayTimeUnit":"ns","traceEvents":[)";

// `head` is a file's first bytes. Other tools' traces in Chrome's format may pass too.
bool LooksLikeKineto(std::string_view head);

// `file` stands at the end of `head`, and may be a pipe. `level` is zstd's.
Result<std::vector<Segment>> ImportKineto(const File& file, std::string_view head, int level,
                                          Allowance& memory);

}  // namespace gpuprof::impl
