// Opens trace files.
#pragma once

#include <gpuprof/summary.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/analyze/model.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {

// Reads other tools' files, which are told apart by their content.
struct ForeignFormats {
  // `head` is a file's first bytes, at least kRecognizedBytes if it has them. One that is not
  // `regular` is a pipe, and can be read only once.
  std::function<bool(std::string_view head, bool regular)> recognizes;
  // `file` stands at the end of `head`.
  std::function<Result<std::vector<Segment>>(const File& file, std::string_view head)> convert;
  // Leaves out the files that are copies of others.
  std::function<std::vector<std::string>(const std::vector<std::string>& paths)> distinct;
};
inline constexpr std::size_t kRecognizedBytes = 64 << 10;
inline constexpr std::string_view kSqliteMagic{"SQLite format 3\0", 16};

// Files that are open, and have not been decoded.
struct UnreadTrace {
  Trace trace;
  DecodeHooks hooks;  // for when they are
};

// The files that these files and folders stand for, each once.
Result<std::vector<std::string>> ListFiles(const std::vector<std::string>& paths,
                                           const ForeignFormats& foreign);

Result<Trace> OpenFiles(const std::vector<std::string>& paths, const ForeignFormats& foreign);

// Decodes all of it, or says why it cannot.
Result<Trace> ReadWhole(const UnreadTrace& unread);

}  // namespace gpuprof::impl
