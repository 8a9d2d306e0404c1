#include "lib/trace/frame_reader.h"

#include <google/protobuf/io/coded_stream.h>
#include <zstd.h>

#include <memory>
#include <optional>

#include "absl/strings/str_cat.h"
#include "gpuprof.pb.h"
#include "lib/base/text.h"
#include "lib/trace/packet_decoder.h"

namespace gpuprof::impl {
namespace {

using google::protobuf::io::CodedInputStream;

constexpr std::size_t kMaxFrameBytes = kMaxPacketBytes + (kMaxPacketBytes >> 7);
// Real packets have far fewer. Parsing makes a large object of each, even of an empty one.
constexpr int kMaxNestedFields = 1 << 18;

// Calls fn(field, varint, bytes) for each field of a message, without parsing what is nested.
template <class F>
bool ForEachField(std::string_view message, F fn) {
  CodedInputStream in(reinterpret_cast<const std::uint8_t*>(message.data()),
                      static_cast<int>(message.size()));
  while (const std::uint32_t tag = in.ReadTag()) {
    const std::uint32_t type = tag & 7;
    std::uint64_t number = 0;
    if ((type == 0 || type == 2) && !in.ReadVarint64(&number)) return false;
    const std::uint64_t size = type == 0 ? 0 : type == 1 ? 8 : type == 5 ? 4 : number;
    const auto at = static_cast<std::size_t>(in.CurrentPosition());
    if (type == 3 || type == 4 || size > message.size() - at) return false;
    in.Skip(static_cast<int>(size));
    fn(static_cast<int>(tag >> 3), number,
       type == 2 ? message.substr(at, size) : std::string_view());
  }
  return true;
}

class Reader {
 public:
  explicit Reader(PacketHandler& handler) : handler_(handler) {
    if (!context_) throw std::bad_alloc();
  }

  Status Read(const Segment& segment, absl::FunctionRef<void(std::uint64_t)> advanced) {
    std::uint64_t damaged = 0;
    for (std::uint64_t at = 0; at < segment.size;) {
      Result<std::uint64_t> step = ReadFrame(segment, at);
      if (step.ok() && *step == 0) {
        step = DistanceToMarker(segment, at);
        damaged += *step;
      }
      if (!step.ok()) return step.status();
      at += *step;
      advanced(*step);
    }
    if (damaged > 0) handler_.OnDamage(segment, damaged);
    return {};
  }

 private:
  // Returns the frame's size, or 0 if no sound frame begins here.
  Result<std::uint64_t> ReadFrame(const Segment& segment, std::uint64_t at) {
    const std::uint64_t unsound = 0;
    constexpr std::size_t kHeadBytes = 48;  // the marker, the length and zstd's frame header
    const Result<std::string_view> head = segment.Read(at, kHeadBytes, buffer_);
    if (!head.ok()) return head.status();
    if (!StartsWith(*head, kFrameStart)) return unsound;
    CodedInputStream in(reinterpret_cast<const std::uint8_t*>(head->data()),
                        static_cast<int>(head->size()));
    std::uint64_t size = 0;
    if (!in.Skip(kFrameStart.size()) || !in.ReadVarint64(&size)) return unsound;
    const auto skip = static_cast<std::size_t>(in.CurrentPosition());
    const std::string_view zstd_head = head->substr(skip);
    const std::uint64_t content = ZSTD_getFrameContentSize(zstd_head.data(), zstd_head.size());
    if (size > kMaxFrameBytes || size > segment.size - at - skip || content > kMaxPacketBytes)
      return unsound;
    const bool has_checksum = (zstd_head[4] & 4) != 0;
    if (!has_checksum) return unsound;

    const Result<std::string_view> frame = segment.Read(at + skip, size, buffer_);
    if (!frame.ok()) return frame.status();
    if (content_.size() < content) content_.resize(content);
    if (ZSTD_decompressDCtx(context_.get(), content_.data(), content, frame->data(),
                            frame->size()) != content) {
      return unsound;
    }
    const Result<bool> sound = ReadPacket(segment, std::string_view(content_).substr(0, content));
    if (!sound.ok()) return sound.status();
    return *sound ? skip + size : unsound;
  }

  Result<bool> ReadPacket(const Segment& segment, std::string_view bytes) {
    std::uint64_t version = 0;
    int nested = 0;
    const bool sound =
        ForEachField(bytes, [&](int field, std::uint64_t number, std::string_view message) {
          if (field == format::Packet::kFormatMajorFieldNumber) version = number;
          if (field >= format::Packet::kProcessFieldNumber &&
              field <= format::Packet::kChunkFieldNumber) {
            ForEachField(message, [&](int, std::uint64_t, std::string_view) { ++nested; });
          }
        });
    if (version > kFormatMajor) {
      return Status(StatusCode::kVersionMismatch,
                    absl::StrCat(Quoted(segment.origin), " is in trace format ", version, ", and ",
                                 ProducerName(), " reads format ", kFormatMajor, "."),
                    "Upgrade gpuprof.");
    }
    if (!sound || version == 0 || nested > kMaxNestedFields ||
        !packet_.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      return false;
    }
    const PacketId id{packet_.stream(), packet_.sequence()};
    Status handled;
    if (packet_.has_process())
      handled = handler_.OnProcess(id, Decode(packet_.process()), bytes.size());
    if (packet_.has_window())
      handled = handler_.OnWindow(id, Decode(packet_.window()), bytes.size());
    if (packet_.has_chunk()) {
      const std::optional<DecodedChunk> chunk = Decode(packet_.chunk());
      if (!chunk) return false;
      handled = handler_.OnChunk(id, *chunk);
    }
    if (!handled.ok()) return handled;
    return true;
  }

  // From `at` to the next marker after it, or to the end.
  Result<std::uint64_t> DistanceToMarker(const Segment& segment, std::uint64_t at) {
    std::size_t block_bytes = 256;
    for (std::uint64_t from = at + 1; from < segment.size;) {
      const Result<std::string_view> block =
          segment.Read(from, block_bytes + kFrameStart.size(), buffer_);
      if (!block.ok()) return block.status();
      const std::size_t found = block->find(kFrameStart);
      if (found != std::string_view::npos) return from + found - at;
      from += block_bytes;
      block_bytes = std::min<std::size_t>(2 * block_bytes, 1 << 20);
    }
    return segment.size - at;
  }

  PacketHandler& handler_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), &ZSTD_freeDCtx};
  std::string buffer_;
  std::string content_;
  format::Packet packet_;
};

}  // namespace

Status ReadFrames(const std::vector<Segment>& segments, PacketHandler& handler, Progress progress) {
  std::uint64_t total = 0;
  for (const Segment& segment : segments) total += segment.size;
  std::uint64_t done = 0;
  Reader reader(handler);
  for (const Segment& segment : segments) {
    Status status =
        reader.Read(segment, [&](std::uint64_t bytes) { progress(done += bytes, total); });
    if (!status.ok()) return status;
  }
  return {};
}

}  // namespace gpuprof::impl
