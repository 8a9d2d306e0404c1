#include "lib/analyze/chunk_fetcher.h"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <new>

#include "gpuprof.pb.h"
#include "lib/analyze/events.h"
#include "lib/base/guard.h"
#include "lib/format/fields.h"

namespace gpuprof::impl {
namespace {

bool IsPossible(const Extent& extent) {
  const bool times =
      0 <= extent.first_ns && extent.first_ns <= extent.last_ns && extent.last_ns < kEndOfTime;
  return times && extent.first_id <= extent.last_id && extent.rows <= kMaxPacketBytes;
}

// `bytes` are a packet's first, and may end in the midst of its chunk.
std::optional<ChunkHead> ParseChunkHead(std::string_view bytes) {
  using format::Packet;
  ChunkHead head;
  std::uint64_t version = 0;
  std::optional<std::uint64_t> checksum;
  bool sound = true;
  ForEachField(bytes, [&](const Field& field) {
    if (field.number == Packet::kFormatMajorFieldNumber) version = field.value;
    if (field.number == Packet::kStreamFieldNumber) head.id.stream = field.value;
    if (field.number == Packet::kSequenceFieldNumber) head.id.sequence = field.value;
    if (field.number == Packet::kExtentsChecksumFieldNumber) checksum = field.value;
    if (field.number != Packet::kExtentsFieldNumber) return;
    format::Extent stored;
    sound = sound && Parse(field.bytes, stored);
    head.extents.push_back({static_cast<std::uint32_t>(stored.kind()), stored.marks(),
                            stored.thread(), stored.rows(), stored.first_ns(), stored.last_ns(),
                            stored.first_id(), stored.last_id()});
    sound = sound && IsPossible(head.extents.back());
  });
  if (!sound || version != kFormatMajor || head.extents.empty()) return std::nullopt;
  if (checksum != ChecksumOf(head.id.stream, head.id.sequence, head.extents)) return std::nullopt;
  return head;
}

}  // namespace

std::vector<Extent> ExtentsOf(const DecodedChunk& chunk) {
  std::vector<Extent> extents;
  for (const RowColumns& rows : chunk.kinds) AddExtents(rows, chunk.shapes, chunk.names, extents);
  return extents;
}

ChunkFetcher::ChunkFetcher() : context_(ZSTD_createDCtx()) {
  if (context_ == nullptr) throw std::bad_alloc();
}

ChunkFetcher::~ChunkFetcher() { ZSTD_freeDCtx(context_); }

std::string_view ChunkFetcher::Read(const FramePlace& place, std::uint64_t skip,
                                    std::size_t count) {
  const Result<std::string_view> bytes = place.segment->Read(place.at + skip, count, buffer_);
  if (!bytes.ok()) throw StatusError(bytes.status());
  return *bytes;
}

std::optional<ChunkHead> ChunkFetcher::Peek(const FramePlace& place) {
  // Each row takes a byte at least.
  if (place.content_size < kLeastRowsForExtents) return std::nullopt;
  const std::string_view first = Read(place, 0, std::min(place.size, kFrameHeadBytes));
  std::array<char, kFrameHeadBytes> content;
  ZSTD_inBuffer in{first.data(), 0, 0};
  ZSTD_outBuffer out{content.data(), content.size(), 0};
  ZSTD_DCtx_reset(context_, ZSTD_reset_session_only);
  // zstd is given only what it asks for next, or it would go on to unpack a block of rows.
  constexpr int kHeadBlocks = 2;
  std::size_t wanted = 1;
  for (int blocks = 0; blocks < kHeadBlocks && wanted > 0 && in.size < first.size();) {
    in.size = std::min(first.size(), in.size + wanted);
    const std::size_t before = out.pos;
    wanted = ZSTD_decompressStream(context_, &out, &in);
    if (ZSTD_isError(wanted) != 0) return std::nullopt;
    if (out.pos > before) ++blocks;
  }
  return ParseChunkHead({content.data(), out.pos});
}

bool ChunkFetcher::EndsAtMarker(const FramePlace& place) {
  const std::string_view next = Read(place, place.size, kFrameStart.size());
  return next == kFrameStart.substr(0, next.size());
}

std::unique_ptr<FetchedChunk> ChunkFetcher::Fetch(const FramePlace& place) {
  const std::string_view frame = Read(place, 0, place.size);
  auto chunk = std::make_unique<FetchedChunk>();
  std::string& content = chunk->content;
  content.resize(place.content_size);
  if (ZSTD_decompressDCtx(context_, content.data(), content.size(), frame.data(), frame.size()) !=
      content.size())
    throw FalseChunkHead();
  std::optional<std::string_view> message;
  const bool sound = ForEachField(content, [&](const Field& field) {
    if (field.number == format::Packet::kChunkFieldNumber) message = field.bytes;
  });
  if (!sound || !message || !HasFewFields(*message) || !DecodeChunk(*message, chunk->decoded))
    throw FalseChunkHead();
  return chunk;
}

}  // namespace gpuprof::impl
