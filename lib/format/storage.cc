#include "lib/format/storage.h"

#include <algorithm>

#include "lib/base/guard.h"

namespace gpuprof::impl {

Result<std::string_view> Segment::Read(std::uint64_t at, std::size_t count,
                                       std::string& buffer) const {
  count = std::min<std::uint64_t>(count, size - at);
  if (memory) return std::string_view(*memory).substr(offset + at, count);
  buffer.resize(count);
  if (Status read = file->ReadAt(offset + at, count, buffer.data()); !read.ok()) return read;
  return std::string_view(buffer);
}

Trace Storage::MakeTrace(std::vector<Segment> segments, Status status) {
  return internal::Access::Make<Trace>(std::move(status),
                                       std::make_shared<const Storage>(std::move(segments)));
}

Status Storage::Save(const std::string& path) const {
  return Guarded([&]() -> Status {
    constexpr std::size_t kBlockBytes = 1 << 20;
    AtomicFile out(path);
    std::string buffer;
    for (const Segment& segment : segments_) {
      for (std::uint64_t at = 0; at < segment.size && out.status().ok(); at += kBlockBytes) {
        const Result<std::string_view> block = segment.Read(at, kBlockBytes, buffer);
        if (!block.ok()) return block.status();
        out.Write(*block);
      }
    }
    return out.Commit();
  });
}

}  // namespace gpuprof::impl
