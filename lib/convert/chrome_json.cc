// Chrome's trace events. It has threads but no other tracks, so each track poses as a thread.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/base/text.h"
#include "lib/convert/exporters.h"
#include "lib/convert/kineto_import.h"
#include "lib/convert/tracks.h"

namespace gpuprof::impl {
namespace {

std::string Microseconds(std::int64_t ns) {
  return absl::StrFormat("%d.%03d", ns / 1000, ns % 1000);
}

class ChromeWriter final : public TrackSink {
 public:
  explicit ChromeWriter(AtomicFile& file) : file_(file) {}

  void OnTrack(const Track& track) override {
    if (track.type != Track::Type::kProcess && track.type != Track::Type::kSlices) return;
    Write("M", track,
          absl::StrCat("\"name\":\"", track.type == Track::Type::kProcess ? "process" : "thread",
                       "_name\",\"args\":{\"name\":", JsonString(track.path), "}"));
  }

  void OnSlice(const Slice& slice) override {
    std::string args;
    for (const auto& [key, value] : slice.args) {
      absl::StrAppend(&args, args.empty() ? "\"" : ",\"", key, "\":");
      if (const auto* text = std::get_if<std::string>(&value)) args += JsonString(*text);
      if (const auto* number = std::get_if<std::int64_t>(&value)) absl::StrAppend(&args, *number);
    }
    const std::string time = "\"ts\":" + Microseconds(slice.start_ns);
    Write(slice.instant ? "i" : "X", *slice.track,
          absl::StrCat(
              time, slice.instant ? ",\"s\":\"t\"" : ",\"dur\":" + Microseconds(slice.duration_ns),
              ",\"cat\":\"", slice.category, "\",\"name\":", JsonString(slice.name), ",\"args\":{",
              args, "}"));
    const auto arrow = [&](const char* phase, std::uint64_t id) {
      Write(phase, *slice.track,
            absl::StrCat(time, R"(,"cat":"launch","name":"launch","bp":"e","id":)", id));
    };
    for (const std::uint64_t id : slice.arrows_out) arrow("s", id);
    if (slice.arrow_in != 0) arrow("f", slice.arrow_in);
  }

  void OnCounter(const Track& track, std::int64_t time_ns, std::int64_t value) override {
    Write("C", track,
          absl::StrCat("\"ts\":", Microseconds(time_ns), ",\"name\":", JsonString(track.path),
                       ",\"args\":{\"bytes\":", value, "}"));
  }

  void OnLevel(const Track& track, std::int64_t time_ns, double level) override {
    Write("C", track,
          absl::StrCat("\"ts\":", Microseconds(time_ns), ",\"name\":", JsonString(track.path),
                       ",\"args\":{\"level\":", level, "}"));
  }

 private:
  void Write(const char* phase, const Track& track, const std::string& rest) {
    // Above real ids, since a thread with its process's id is taken for the main one.
    file_.Write(absl::StrCat(std::exchange(separator_, ",\n"), "{\"ph\":\"", phase, "\",\"pid\":",
                             track.pid, ",\"tid\":", (1 << 24) + track.id, ",", rest, "}"));
  }

  AtomicFile& file_;
  const char* separator_ = "\n";
};

}  // namespace

Status ExportChromeJson(const Selection& selection, AtomicFile& file) {
  file.Write(kChromeExportStart);
  ChromeWriter writer(file);
  WalkTracks(selection, writer);
  file.Write("\n]}\n");
  return file.status();
}

}  // namespace gpuprof::impl
