#include "lib/format/frame_writer.h"

#include <sys/random.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include "gpuprof.pb.h"
#include "lib/format/wire.h"

namespace gpuprof::impl {
namespace {

Wire Encode(const Gap& gap) {
  using M = format::Gap;
  return Wire()
      .Number(M::kSourcesFieldNumber, gap.sources)
      .Number(M::kStateFieldNumber, gap.state)
      .Number(M::kEffectFieldNumber, gap.effect)
      .Number(M::kRecordsFieldNumber, gap.records)
      .Bytes(M::kCauseFieldNumber, gap.cause)
      .Bytes(M::kRemedyFieldNumber, gap.remedy);
}

Wire Encode(const SampledInfo& sampled) {
  using M = format::Sampled;
  return Wire()
      .Number(M::kUnseenBeforeNsFieldNumber, sampled.unseen_before_ns)
      .Number(M::kUnseenAfterNsFieldNumber, sampled.unseen_after_ns)
      .Number(M::kAttachNsFieldNumber, sampled.attach_ns)
      .Number(M::kDetachNsFieldNumber, sampled.detach_ns)
      .Number(M::kStayedAttachedFieldNumber, sampled.stayed_attached);
}

Wire Encode(const DeviceInfo& device) {
  using M = format::Device;
  return Wire()
      .Number(M::kIdFieldNumber, device.id)
      .Bytes(M::kNameFieldNumber, device.name)
      .Number(M::kComputeMajorFieldNumber, device.compute_major)
      .Number(M::kComputeMinorFieldNumber, device.compute_minor)
      .Number(M::kMultiprocessorsFieldNumber, device.multiprocessors)
      .Number(M::kMemoryBytesFieldNumber, device.memory_bytes)
      .Number(M::kWarpsPerSmFieldNumber, device.warps_per_sm)
      .Number(M::kBlocksPerSmFieldNumber, device.blocks_per_sm)
      .Number(M::kRegistersPerSmFieldNumber, device.registers_per_sm)
      .Number(M::kSharedBytesPerSmFieldNumber, device.shared_bytes_per_sm)
      .Number(M::kMemoryBytesPerSecondFieldNumber, device.memory_bytes_per_second)
      .Number(M::kClockHzFieldNumber, device.clock_hz);
}

Wire Encode(const ModuleInfo& module) {
  using M = format::Module;
  return Wire()
      .Bytes(M::kPathFieldNumber, module.path)
      .Bytes(M::kBuildIdFieldNumber, module.build_id)
      .Number(M::kBiasFieldNumber, module.bias)
      .Number(M::kBeginFieldNumber, module.begin)
      .Number(M::kEndFieldNumber, module.end);
}

Wire Encode(const ThreadInfo& thread) {
  using M = format::Thread;
  return Wire().Number(M::kIdFieldNumber, thread.id).Bytes(M::kNameFieldNumber, thread.name);
}

Wire Encode(const StreamInfo& stream) {
  using M = format::Stream;
  Wire wire;
  wire.Number(M::kIdFieldNumber, stream.id).Number(M::kIsDefaultFieldNumber, stream.is_default);
  if (stream.cuda_id) wire.Present(M::kCudaIdFieldNumber, *stream.cuda_id);
  if (!stream.name.empty()) wire.Bytes(M::kNameFieldNumber, stream.name);
  return wire;
}

Wire Encode(const SymbolInfo& symbol) {
  using M = format::Symbol;
  return Wire()
      .Number(M::kAddressFieldNumber, symbol.address)
      .Bytes(M::kFunctionFieldNumber, symbol.function)
      .Bytes(M::kFileFieldNumber, symbol.file)
      .Number(M::kLineFieldNumber, symbol.line);
}

Wire Encode(const Extent& extent) {
  using M = format::Extent;
  return Wire()
      .Number(M::kKindFieldNumber, extent.kind)
      .Number(M::kMarksFieldNumber, extent.marks)
      .Number(M::kThreadFieldNumber, extent.thread)
      .Number(M::kRowsFieldNumber, extent.rows)
      .Number(M::kFirstNsFieldNumber, extent.first_ns)
      .Number(M::kLastNsFieldNumber, extent.last_ns)
      .Number(M::kFirstIdFieldNumber, extent.first_id)
      .Number(M::kLastIdFieldNumber, extent.last_id);
}

// Leaves out what would make the packet too large to read, and returns whether all of it fitted.
template <class T>
bool EncodeAll(int field, const std::vector<T>& items, Wire& wire) {
  bool all = true;
  for (const T& item : items) {
    const Wire message = Encode(item);
    const bool fits = wire.bytes().size() + message.bytes().size() < kMaxPacketBytes / 2;
    if (fits) wire.Message(field, message);
    all = all && fits;
  }
  return all;
}

// The fields that every Packet begins with.
Wire Head(PacketId id) {
  using M = format::Packet;
  return Wire()
      .Number(M::kFormatMajorFieldNumber, kFormatMajor)
      .Number(M::kFormatMinorFieldNumber, kFormatMinor)
      .Fixed64(M::kStreamFieldNumber, id.stream)
      .Number(M::kSequenceFieldNumber, id.sequence);
}

}  // namespace

std::uint64_t NewStreamId() {
  std::uint64_t id = 0;
  if (getrandom(&id, sizeof id, GRND_NONBLOCK) == sizeof id) return id;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return static_cast<std::uint64_t>(now) ^ static_cast<std::uint64_t>(getpid()) << 40;
}

FrameWriter::FrameWriter(int level) : context_(ZSTD_createCCtx()) {
  if (context_ == nullptr) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_, ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);
  // Timing noise is full of short repeats that cost more as matches than as literals.
  ZSTD_CCtx_setParameter(context_, ZSTD_c_minMatch, 7);
}

FrameWriter::~FrameWriter() { ZSTD_freeCCtx(context_); }

Frame FrameWriter::Write(PacketId id, const EncodedChunk& chunk) {
  using M = format::Packet;
  Wire head = Head(id);
  head.Number(M::kEarliestNsFieldNumber, chunk.earliest_ns)
      .Number(M::kLatestNsFieldNumber, chunk.latest_ns);
  // The bounds end a block, and so do the extents, so that a reader can have them without
  // decompressing the rows.
  std::vector<std::size_t> block_ends;
  if (!chunk.extents.empty()) {
    block_ends.push_back(head.bytes().size());
    for (const Extent& extent : chunk.extents) head.Message(M::kExtentsFieldNumber, Encode(extent));
    head.Fixed64(M::kExtentsChecksumFieldNumber, ChecksumOf(id.stream, id.sequence, chunk.extents));
  }
  head.Length(M::kChunkFieldNumber, chunk.bytes.size());
  block_ends.push_back(head.bytes().size());
  for (const std::size_t end : chunk.column_ends) block_ends.push_back(head.bytes().size() + end);
  return Compress(head.bytes(), chunk.bytes, block_ends);
}

Frame FrameWriter::Write(PacketId id, const WindowInfo& window) {
  using M = format::Window;
  Wire wire;
  wire.Number(M::kIdFieldNumber, window.id)
      .Number(M::kBeginNsFieldNumber, window.begin_ns)
      .Number(M::kEndNsFieldNumber, window.end_ns)
      .Number(M::kClosedFieldNumber, window.closed)
      .Number(M::kSharedBeginFieldNumber, window.shared_begin)
      .Number(M::kSharedEndFieldNumber, window.shared_end)
      .Number(M::kKeepAllFieldNumber, window.keep_all)
      .Number(M::kForcedFieldNumber, window.forced)
      .Number(M::kSourcesFieldNumber, window.sources)
      .Number(M::kFirstChunkFieldNumber, window.first_chunk)
      .Number(M::kLastChunkFieldNumber, window.last_chunk)
      .Number(M::kRowsFieldNumber, window.rows)
      .Number(M::kWallMinusClockNsFieldNumber, window.wall_minus_clock_ns)
      .Number(M::kRetainedFromNsFieldNumber, window.retained_from_ns)
      .Number(M::kNotesFromFieldNumber, window.notes_from);
  if (window.sampled) wire.Message(M::kSampledFieldNumber, Encode(*window.sampled));
  if (!window.kernel_filter.empty()) wire.Bytes(M::kKernelFilterFieldNumber, window.kernel_filter);
  if (!EncodeAll(M::kGapsFieldNumber, window.gaps, wire)) {
    wire.Message(
        M::kGapsFieldNumber,
        Encode(Gap{window.sources, CoverageState::kPartial,
                   "The recording had more gaps than a trace can list.",
                   "Mend those that are listed, and record again.", 0, Gap::Effect::kUnsure}));
  }
  for (const std::string& call : window.muted_calls) wire.Bytes(M::kMutedCallsFieldNumber, call);
  return Compress(Head(id).Length(format::Packet::kWindowFieldNumber, wire.bytes().size()).bytes(),
                  wire.bytes());
}

Frame FrameWriter::Write(PacketId id, const ProcessInfo& process) {
  using M = format::Process;
  Wire wire;
  wire.Bytes(M::kProducerFieldNumber, process.producer)
      .Bytes(M::kHostFieldNumber, process.host)
      .Number(M::kPidFieldNumber, process.pid)
      .Bytes(M::kProgramFieldNumber, process.program)
      .Number(M::kRanksFieldNumber, process.ranks)
      .Bytes(M::kJobFieldNumber, process.job)
      .Bytes(M::kDriverVersionFieldNumber, process.driver_version)
      .Bytes(M::kDriverPathFieldNumber, process.driver_path)
      .Bytes(M::kCuptiVersionFieldNumber, process.cupti_version)
      .Bytes(M::kCuptiPathFieldNumber, process.cupti_path);
  if (process.rank) wire.Present(M::kRankFieldNumber, static_cast<std::uint64_t>(*process.rank));
  EncodeAll(M::kDevicesFieldNumber, process.devices, wire);
  EncodeAll(M::kModulesFieldNumber, process.modules, wire);
  EncodeAll(M::kThreadsFieldNumber, process.threads, wire);
  EncodeAll(M::kSymbolsFieldNumber, process.symbols, wire);
  EncodeAll(M::kStreamsFieldNumber, process.streams, wire);
  return Compress(Head(id).Length(format::Packet::kProcessFieldNumber, wire.bytes().size()).bytes(),
                  wire.bytes());
}

Frame FrameWriter::WriteWholeJob() {
  return Compress(Head({}).Number(format::Packet::kWholeJobFieldNumber, true).bytes(), "");
}

Frame FrameWriter::Compress(std::string_view head, std::string_view content,
                            const std::vector<std::size_t>& block_ends) {
  const std::size_t size = head.size() + content.size();
  buffer_.resize(std::max(buffer_.size(), ZSTD_compressBound(size) + 64 * block_ends.size()));
  ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
  const auto feed = [&](std::string_view bytes, ZSTD_EndDirective directive) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    if (ZSTD_isError(ZSTD_compressStream2(context_, &out, &in, directive)) != 0)
      throw std::bad_alloc();
  };
  ZSTD_CCtx_reset(context_, ZSTD_reset_session_only);
  ZSTD_CCtx_setPledgedSrcSize(context_, size);
  // Each zstd block has its own code tables, so ending one with each column fits them to it.
  std::size_t done = 0;
  const auto feed_until = [&](std::size_t end, ZSTD_EndDirective directive) {
    const std::size_t from = std::exchange(done, end);
    if (end <= head.size() && end < size) return feed(head.substr(from, end - from), directive);
    if (from < head.size()) feed(head.substr(from), ZSTD_e_continue);
    const std::size_t skipped = std::max(from, head.size()) - head.size();
    feed(content.substr(skipped, end - head.size() - skipped), directive);
  };
  for (const std::size_t end : block_ends) feed_until(end, ZSTD_e_flush);
  feed_until(size, ZSTD_e_end);
  return std::make_shared<const std::string>(
      Wire().Raw(kFrameStart).Varint(out.pos).Raw({buffer_.data(), out.pos}).Take());
}

}  // namespace gpuprof::impl
