#include "lib/remote/live_target.h"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/format/storage.h"
#include "lib/record/session/option_table.h"
#include "lib/remote/live_client.h"

namespace gpuprof::impl {
namespace {

Status CannotReach(const OtherProcess& process, const std::string& why, std::string remedy) {
  return {StatusCode::kFailedPrecondition, absl::StrCat("Cannot read ", process.Label(), ". ", why),
          std::move(remedy)};
}

Status BelongsToAnother(const OtherProcess& process) {
  return CannotReach(
      process,
      absl::StrCat("It runs as user ", process.user, ", and you are user ", geteuid(),
                   ". A process answers only its own user."),
      absl::StrCat("Run the command as that user, as with `sudo -u '#", process.user, "'`."));
}

Status WhyNotLive(const OtherProcess& named, std::vector<OtherProcess> family) {
  if (named.Ended()) return CannotReach(named, "It has ended.", "");
  if (named.user != geteuid()) return BelongsToAnother(named);
  family.insert(family.begin(), named);
  for (const OtherProcess& process : family) {
    if (!ParseSwitch(process.Variable(option::kLive.variable)).value_or(false)) continue;
    return CannotReach(process,
                       "It has GPUPROF_LIVE set, but is not recording. Under `gpuprof run`, that "
                       "begins when the program first uses CUDA.",
                       "Try again then, or look for a message from gpuprof in its output.");
  }
  return CannotReach(named,
                     family.size() == 1 ? "It has not opted in, or is not recording."
                                        : "Neither it nor a process that it started has opted in "
                                          "and is recording.",
                     "Start it with `gpuprof run --keep-last 10s --live`, or give its Session "
                     "SetKeepLast and SetLive.");
}

Result<std::string> FetchFromProcess(const OtherProcess& process, std::chrono::nanoseconds last) {
  if (process.user != geteuid()) return BelongsToAnother(process);
  if (process.Stopped()) return CannotReach(process, "It is stopped.", "Let it continue first.");
  if (process.InOtherNetworkNamespace()) {
    return CannotReach(process, "It is in another network namespace, such as a container's.",
                       "Run the command there, as with `docker exec` or `nsenter`.");
  }
  Result<std::string> frames =
      AskForSnapshot(process.LiveSockets(), {process.pid, process.user}, last);
  if (frames.ok()) return frames;
  return CannotReach(process, frames.status().cause(), frames.status().remedy());
}

}  // namespace

Result<LiveTarget> LiveTarget::Find(const std::string& pid) {
  pid_t id = 0;
  if (!absl::SimpleAtoi(pid, &id) || id <= 0) {
    return Status(StatusCode::kInvalidArgument, Quoted(pid) + " is not a process id.",
                  "Give the number that `ps` or `nvidia-smi` shows.");
  }
  const std::optional<OtherProcess> found = OtherProcess::Find(id);
  if (!found) {
    return Status(
        StatusCode::kInvalidArgument, absl::StrCat("There is no process ", id, "."),
        "If it runs in a container, run the command there, with the id that it has there.");
  }
  if (!found->LiveSockets().empty()) return LiveTarget{*found, {*found}};
  LiveTarget target{*found, {}};
  const std::vector<OtherProcess> descendants = found->Descendants();
  for (const OtherProcess& process : descendants) {
    if (!process.LiveSockets().empty()) target.live.push_back(process);
  }
  if (target.live.empty()) return WhyNotLive(*found, descendants);
  return target;
}

// Side by side, so that the ranks of a job show the same moment.
Result<Trace> LiveTarget::Fetch(std::chrono::nanoseconds last) const {
  std::vector<std::future<Result<std::string>>> answers;
  answers.reserve(live.size());
  for (const OtherProcess& process : live)
    answers.push_back(std::async(std::launch::async, FetchFromProcess, process, last));
  std::vector<Segment> segments;
  for (std::size_t i = 0; i < live.size(); ++i) {
    Result<std::string> frames = answers[i].get();
    if (!frames.ok()) return frames.status();
    segments.push_back(Segment::InMemory(std::make_shared<const std::string>(*std::move(frames)),
                                         absl::StrCat("process ", live[i].pid)));
  }
  return Storage::MakeTrace(std::move(segments));
}

std::string LiveTarget::Label() const {
  if (live.size() == 1) return live.front().Label();
  return Counted(live.size(), "process") + " under " + named.Label();
}

}  // namespace gpuprof::impl
