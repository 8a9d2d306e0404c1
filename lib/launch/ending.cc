#include "lib/launch/ending.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/file.h"
#include "lib/format/frame_reader.h"
#include "lib/format/frame_writer.h"
#include "lib/record/sink/successor_file.h"

namespace gpuprof::impl {
namespace {

// Reads a trace to its end, if it is that of the process.
class LastWindowFinder final : public PacketHandler {
 public:
  explicit LastWindowFinder(pid_t process) : process_(static_cast<std::uint32_t>(process)) {}

  Status OnProcess(PacketId id, ProcessInfo info, std::size_t /*bytes*/) override {
    if (info.pid != process_) return {StatusCode::kFailedPrecondition, "It is another's."};
    return Count(id);
  }
  Status OnChunk(PacketId id, const DecodedChunk& /*chunk*/) override { return Count(id); }
  Status OnWindow(PacketId id, WindowInfo info, std::size_t /*bytes*/) override {
    window = std::move(info);
    next_id.stream = id.stream;
    return Count(id);
  }
  void OnDamage(const Segment& /*segment*/, std::uint64_t /*bytes*/) override {}

  std::optional<WindowInfo> window;
  PacketId next_id;

 private:
  Status Count(PacketId id) {
    next_id.sequence = std::max(next_id.sequence, id.sequence + 1);
    return {};
  }

  std::uint32_t process_;
};

std::string DiedOf(int signal) {
  return absl::StrCat("The program died of signal ", signal, " (", strsignal(signal), ").");
}

// A process that died between sampled windows could not say how long it had gone on unseen.
// Returns whether that is what happened.
bool EndSampledSeries(WindowInfo& last) {
  if (!last.sampled || last.sampled->unseen_after_ns != 0) return false;
  const std::int64_t now_ns =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  last.sampled->unseen_after_ns =
      std::max<std::int64_t>(0, now_ns - last.wall_minus_clock_ns - last.end_ns);
  return true;
}

// Returns whether the trace is that of the process.
bool RemarkOnSignal(const std::string& path, pid_t process, int signal) {
  const Result<std::shared_ptr<File>> file = File::Open(path, O_RDWR);
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (!file.ok() || error) return false;
  LastWindowFinder last(process);
  const auto no_progress = [](std::uint64_t, std::uint64_t) {};
  if (!ReadFrames({Segment{nullptr, *file, 0, size, path}}, last, no_progress).ok()) return false;
  if (!last.window || (last.window->closed && !EndSampledSeries(*last.window))) return true;

  last.window->Add({kAllSources, CoverageState::kComplete, DiedOf(signal)});
  const Status written = (*file)->WriteAt(size, *FrameWriter().Write(last.next_id, *last.window));
  if (!written.ok()) std::ignore = ftruncate((*file)->fd(), static_cast<off_t>(size));
  return true;
}

}  // namespace

void FinishKilledTraces(const std::vector<std::string>& paths, const ChildEnd& end) {
  for (const std::string& path : paths) unlink(SuccessorPathOf(path).c_str());
  if (!WIFSIGNALED(end.wait_status)) return;
  // From the latest, since a process that has called exec has an earlier trace too.
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    if (RemarkOnSignal(*path, end.pid, WTERMSIG(end.wait_status))) return;
  }
}

}  // namespace gpuprof::impl
