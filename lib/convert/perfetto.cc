// Perfetto's TrackEvent format. The field numbers are those of its perfetto_trace.proto.

#include "absl/base/casts.h"
#include "absl/container/flat_hash_map.h"
#include "lib/base/text.h"
#include "lib/convert/exporters.h"
#include "lib/convert/tracks.h"
#include "lib/format/wire.h"

namespace gpuprof::impl {
namespace {

constexpr int kTracePacket = 1;
namespace packet {
constexpr int kTimestamp = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13, kTrack = 60;
constexpr int kStateCleared = 1, kNeedsState = 2;
}  // namespace packet
namespace track {
constexpr int kId = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5, kCounter = 8;
constexpr int kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6, kCounterUnit = 3,
              kUnitCount = 2, kUnitBytes = 3;
}  // namespace track
namespace event {
constexpr int kArgs = 4, kType = 9, kNameId = 10, kTrack = 11, kCategory = 22, kValue = 30,
              kRealValue = 44, kFlow = 47, kFlowEnd = 48;
constexpr int kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4;
constexpr int kArgNumber = 4, kArgText = 6, kArgName = 10;
}  // namespace event
namespace interned {
constexpr int kEventNames = 2, kId = 1, kName = 2;
}

class PerfettoWriter final : public TrackSink {
 public:
  explicit PerfettoWriter(AtomicFile& file) : file_(file) {
    Write(Wire().Number(packet::kFlags, packet::kStateCleared));
  }

  void OnTrack(const Track& t) override {
    Wire descriptor;
    descriptor.Number(track::kId, t.id).Number(track::kParent, t.parent);
    const std::string name = ValidUtf8(t.name);
    if (t.type == Track::Type::kProcess) {
      descriptor.Message(track::kProcess,
                         Wire().Number(track::kPid, t.pid).Bytes(track::kProcessName, name));
    } else if (t.type == Track::Type::kThread) {
      // Thread ids must be distinct across processes too, and those of different hosts need not be.
      const bool free =
          t.thread != 0 && owners_.try_emplace(t.thread, t.pid).first->second == t.pid;
      descriptor.Message(track::kThread, Wire()
                                             .Number(track::kPid, t.pid)
                                             .Number(track::kTid, free ? t.thread : ++spare_thread_)
                                             .Bytes(track::kThreadName, name));
    } else {
      // Viewers may show only the leaves, so each carries its parents' names.
      descriptor.Bytes(track::kName, ValidUtf8(t.path));
    }
    if (t.type == Track::Type::kBytesCounter)
      descriptor.Message(track::kCounter, Wire().Number(track::kCounterUnit, track::kUnitBytes));
    if (t.type == Track::Type::kLevel)
      descriptor.Message(track::kCounter, Wire().Number(track::kCounterUnit, track::kUnitCount));
    Write(Wire().Message(packet::kTrack, descriptor));
  }

  void OnSlice(const Slice& slice) override {
    Wire out;
    auto name = names_.find(std::string(slice.name));
    if (name == names_.end()) {
      name = names_.emplace(slice.name, names_.size() + 1).first;
      out.Message(packet::kInterned,
                  Wire().Message(interned::kEventNames,
                                 Wire()
                                     .Number(interned::kId, name->second)
                                     .Bytes(interned::kName, ValidUtf8(slice.name))));
    }
    Wire begin = Event(*slice.track, slice.instant ? event::kInstant : event::kBegin);
    begin.Number(event::kNameId, name->second).Bytes(event::kCategory, slice.category);
    for (const auto& [key, value] : slice.args) {
      Wire arg;
      arg.Bytes(event::kArgName, key);
      if (const auto* number = std::get_if<std::int64_t>(&value))
        arg.Present(event::kArgNumber, static_cast<std::uint64_t>(*number));
      if (const auto* text = std::get_if<std::string>(&value))
        arg.Bytes(event::kArgText, ValidUtf8(*text));
      begin.Message(event::kArgs, arg);
    }
    for (const std::uint64_t arrow : slice.arrows_out) begin.Fixed64(event::kFlow, arrow);
    if (slice.arrow_in != 0) begin.Fixed64(event::kFlowEnd, slice.arrow_in);
    WriteAt(slice.start_ns, begin, std::move(out));
    if (!slice.instant)
      WriteAt(slice.start_ns + slice.duration_ns, Event(*slice.track, event::kEnd));
  }

  void OnCounter(const Track& t, std::int64_t time_ns, std::int64_t value) override {
    WriteAt(time_ns,
            Event(t, event::kCounter).Present(event::kValue, static_cast<std::uint64_t>(value)));
  }

  void OnLevel(const Track& t, std::int64_t time_ns, double level) override {
    WriteAt(
        time_ns,
        Event(t, event::kCounter).Fixed64(event::kRealValue, absl::bit_cast<std::uint64_t>(level)));
  }

 private:
  static Wire Event(const Track& t, int type) {
    return Wire().Number(event::kType, type).Number(event::kTrack, t.id);
  }
  void WriteAt(std::int64_t time_ns, const Wire& what, Wire out = {}) {
    Write(out.Present(packet::kTimestamp, static_cast<std::uint64_t>(time_ns))
              .Message(packet::kEvent, what)
              .Number(packet::kFlags, packet::kNeedsState));
  }
  void Write(Wire& out) {
    file_.Write(Wire().Message(kTracePacket, out.Number(packet::kSequence, 1)).bytes());
  }

  AtomicFile& file_;
  absl::flat_hash_map<std::string, std::uint64_t> names_;
  absl::flat_hash_map<std::uint32_t, std::uint32_t> owners_;
  std::uint32_t spare_thread_ = 1 << 24;
};

}  // namespace

Status ExportPerfetto(const Selection& selection, AtomicFile& file) {
  PerfettoWriter writer(file);
  WalkTracks(selection, writer);
  return file.status();
}

}  // namespace gpuprof::impl
