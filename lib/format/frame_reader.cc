#include "lib/format/frame_reader.h"

#include <google/protobuf/io/coded_stream.h>
#include <zstd.h>

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gpuprof.pb.h"
#include "lib/base/text.h"
#include "lib/format/fields.h"
#include "lib/format/packet_decoder.h"
#include "lib/format/shared_notes.h"

namespace gpuprof::impl {
namespace {

using google::protobuf::io::CodedInputStream;

constexpr std::size_t kMaxFrameBytes = kMaxPacketBytes + (kMaxPacketBytes >> 7);

// A Packet, with its content not yet parsed.
struct Envelope {
  std::uint64_t version = 0;
  PacketId id{};
  Field content;
  bool whole_job = false;
  bool sound = false;
};

Envelope OpenPacket(std::string_view bytes) {
  using format::Packet;
  Envelope envelope;
  int contents = 0;
  bool few_fields = true;
  const bool sound = ForEachField(bytes, [&](const Field& field) {
    if (field.number == Packet::kFormatMajorFieldNumber) envelope.version = field.value;
    if (field.number == Packet::kStreamFieldNumber) envelope.id.stream = field.value;
    if (field.number == Packet::kSequenceFieldNumber) envelope.id.sequence = field.value;
    if (field.number == Packet::kWholeJobFieldNumber) envelope.whole_job = field.value != 0;
    if (field.number < Packet::kProcessFieldNumber || field.number > Packet::kChunkFieldNumber)
      return;
    envelope.content = field;
    ++contents;
    few_fields = HasFewFields(field.bytes);
  });
  envelope.sound = sound && envelope.version != 0 && contents <= 1 && few_fields;
  return envelope;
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
    if (handler_.PassesOver({&segment, at + skip, size, content})) return skip + size;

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
    const auto [version, id, content, whole_job, sound] = OpenPacket(bytes);
    if (version > kFormatMajor) {
      return Status(StatusCode::kVersionMismatch,
                    absl::StrCat(Quoted(segment.origin), " is in trace format ", version, ", and ",
                                 ProducerName(), " reads format ", kFormatMajor, "."),
                    "Upgrade gpuprof.");
    }
    if (!sound) return false;
    if (whole_job) handler_.OnWholeJob();
    Status handled;
    if (content.number == format::Packet::kProcessFieldNumber) {
      format::Process process;
      if (!Parse(content.bytes, process)) return false;
      handled = handler_.OnProcess(id, Decode(process), bytes.size());
    } else if (content.number == format::Packet::kWindowFieldNumber) {
      format::Window window;
      if (!Parse(content.bytes, window)) return false;
      WindowInfo info = Decode(window);
      const std::size_t restored = notes_.Restore(id, info);
      handled = handler_.OnWindow(id, std::move(info), bytes.size() + restored);
    } else if (content.number == format::Packet::kChunkFieldNumber) {
      DecodedChunk chunk;
      if (!DecodeChunk(content.bytes, chunk)) return false;
      handled = handler_.OnChunk(id, chunk);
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
  NotesReader notes_;
  std::string buffer_;
  std::string content_;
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
