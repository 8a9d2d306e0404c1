#include "lib/convert/distinct_files.h"

#include <fcntl.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "lib/base/file.h"
#include "lib/convert/unpacker.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kDigestedBlockBytes = 64 << 10;

// A hash of the first `most_blocks` of what the file unpacks to. Nothing if it is no regular file,
// is empty or cannot be read.
std::optional<std::uint64_t> DigestOfFile(const std::string& path, std::size_t most_blocks) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  const Result<std::shared_ptr<File>> file = File::Open(path, O_RDONLY);
  if (!file.ok()) return std::nullopt;
  const Result<std::string> head = (*file)->ReadAll(kDigestedBlockBytes);
  if (!head.ok() || head->empty()) return std::nullopt;

  constexpr std::uint64_t kOddFactor = 0x9E3779B97F4A7C15;
  Unpacker unpacker(*head, file->get());
  std::uint64_t digest = 0;
  std::string pending;
  for (std::size_t blocks = 0; blocks < most_blocks; ++blocks) {
    // The unpacker's pieces end at other places in a gzipped file than in a plain one.
    while (pending.size() < kDigestedBlockBytes) {
      const std::string_view piece = unpacker.Next();
      if (piece.empty()) break;
      pending += piece;
    }
    if (pending.empty()) break;
    const std::string_view block = std::string_view(pending).substr(0, kDigestedBlockBytes);
    digest = digest * kOddFactor + std::hash<std::string_view>()(block);
    pending.erase(0, block.size());
  }
  return unpacker.status().ok() ? std::optional(digest) : std::nullopt;
}

}  // namespace

std::vector<std::string> DistinctFiles(const std::vector<std::string>& paths) {
  if (paths.size() < 2) return paths;
  std::map<std::uint64_t, std::vector<std::size_t>> by_beginning;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (const auto digest = DigestOfFile(paths[i], 1)) by_beginning[*digest].push_back(i);
  }
  std::vector<bool> is_copy(paths.size());
  for (const auto& [beginning, alike] : by_beginning) {
    if (alike.size() < 2) continue;
    std::set<std::uint64_t> seen;
    for (const std::size_t i : alike) {
      const auto digest = DigestOfFile(paths[i], std::numeric_limits<std::size_t>::max());
      is_copy[i] = digest && !seen.insert(*digest).second;
    }
  }
  std::vector<std::string> distinct;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!is_copy[i]) distinct.push_back(paths[i]);
  }
  return distinct;
}

}  // namespace gpuprof::impl
