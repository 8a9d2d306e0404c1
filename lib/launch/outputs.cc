#include "lib/launch/outputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_replace.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/format/frame_reader.h"
#include "lib/record/host/process.h"
#include "lib/record/sink/trace_file.h"

namespace gpuprof::impl {
namespace {

namespace fs = std::filesystem;

// By writing a byte, since permissions say nothing of a full disk, a quota or a limit on size.
Status CheckWritable(const fs::path& folder) {
  std::string name = folder / ".gpuprof-XXXXXX";
  const int fd = mkostemp(name.data(), O_CLOEXEC);
  if (fd < 0) return FileError("write in", folder, errno);
  unlink(name.c_str());
  return File(fd, folder).WriteAt(0, "x");
}

Status CheckFolder(const std::string& pattern, fs::path folder) {
  if (pattern.back() != '/') return CheckWritable(folder);
  // The recorder makes such a folder. One that is named after a process must wait for that.
  std::error_code error;
  if (!Contains(pattern, "%p")) fs::create_directories(folder, error);
  if (error) return FileError("write in", folder, error.value());
  while (!fs::exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
  return CheckWritable(folder);
}

enum class Content { kNothing, kCudaRecords, kGpuWork };

// Reads a trace as far as its first GPU work.
class Peek final : public PacketHandler {
 public:
  explicit Peek(const std::string& path) {
    const Result<std::shared_ptr<File>> file = File::Open(path, O_RDONLY);
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    if (!file.ok() || error) return;
    const auto no_progress = [](std::uint64_t, std::uint64_t) {};
    std::ignore = ReadFrames({Segment{nullptr, *file, 0, size, path}}, *this, no_progress);
  }

  Status OnProcess(PacketId, ProcessInfo info, std::size_t) override {
    process = std::move(info);
    return GoOn();
  }
  Status OnChunk(PacketId, const DecodedChunk& chunk) override {
    for (const RowColumns& rows : chunk.kinds) {
      const bool annotation = rows.kind == Kind::kRange || rows.kind == Kind::kLabel ||
                              rows.kind == Kind::kDeclaredWork;
      if (rows.size == 0 || annotation) continue;
      content = std::max(content, IsGpuWork(rows.kind) ? Content::kGpuWork : Content::kCudaRecords);
    }
    return GoOn();
  }
  Status OnWindow(PacketId, WindowInfo, std::size_t) override { return {}; }
  void OnDamage(const Segment&, std::uint64_t) override {}

  ProcessInfo process;
  Content content = Content::kNothing;

 private:
  [[nodiscard]] Status GoOn() const {
    if (content != Content::kGpuWork || process.pid == 0) return {};
    return {StatusCode::kFailedPrecondition, "That is enough."};
  }
};

struct Claimant {
  std::string* path;
  std::string path_with_pid;
  Content content;
};

std::string WithPid(const fs::path& path, std::uint32_t pid) {
  const std::string name =
      path.stem().string() + "." + std::to_string(pid) + path.extension().string();
  return path.parent_path() / name;
}

Status Rename(std::string& path, const std::string& to) {
  if (std::rename(path.c_str(), to.c_str()) != 0) return FileError("replace", to, errno);
  path = to;
  return {};
}

// The name goes to the first process with GPU work, or else to the first that recorded any CUDA.
// One that recorded none gets it only if it is alone and replaces nothing.
Status GiveName(const std::string& name, std::vector<Claimant>& claimants, bool overwrite) {
  const auto best =
      std::max_element(claimants.begin(), claimants.end(),
                       [](const Claimant& a, const Claimant& b) { return a.content < b.content; });
  if (*best->path == name) return {};
  std::error_code error;
  const bool uncontested = claimants.size() == 1 && !fs::exists(name, error);
  if (best->content == Content::kNothing && !uncontested) return {};
  for (Claimant& holder : claimants) {
    if (*holder.path != name) continue;
    if (holder.content == best->content || fs::exists(holder.path_with_pid, error)) return {};
    if (Status moved = Rename(*holder.path, holder.path_with_pid); !moved.ok()) return moved;
  }
  if (fs::exists(name, error) && !overwrite) {
    return {StatusCode::kFailedPrecondition, Quoted(name) + " existed already, and was kept.",
            "Add --overwrite to replace it."};
  }
  return Rename(*best->path, name);
}

}  // namespace

Status RunOutputs::Prepare(const std::string& output, bool overwrite) {
  overwrite_ = overwrite;
  // Absolute, since the program may change its folder.
  std::error_code error;
  const std::string here = absl::StrReplaceAll(fs::current_path(error).string(), {{"%", "%%"}});
  if (error && !StartsWith(output, "/")) return FileError("write in", ".", error.value());
  pattern_ = fs::path(here) / output;
  setenv("GPUPROF_OUTPUT", pattern_.c_str(), 1);

  const Result<std::string> path = ExpandOutputPath(pattern_, DescribeProcess());
  if (!path.ok()) return path.status();
  expected_ = *path;
  if (Status folder = CheckFolder(pattern_, fs::path(expected_).parent_path()); !folder.ok())
    return folder;
  struct stat facts {};
  if (lstat(expected_.c_str(), &facts) != 0)
    return errno == ENOENT ? Status() : FileError("write", expected_, errno);
  if (!fs::is_regular_file(expected_, error)) {
    return {StatusCode::kFileError,
            "Cannot write " + Quoted(expected_) + ": it is not a regular file.", "Name a file."};
  }
  earlier_time_ = fs::last_write_time(expected_, error);
  if (overwrite) return {};
  return {StatusCode::kFailedPrecondition, Quoted(expected_) + " exists already.",
          "Choose another name, or add --overwrite."};
}

RunOutputs::Settled RunOutputs::Settle(const std::vector<std::string>& logged) const {
  Settled settled{logged, {}};
  std::error_code error;
  // The job may have removed it, and a process then taken its name.
  const bool earlier_stands = earlier_time_ == fs::last_write_time(expected_, error) && !error;
  // A process that could not write may log the name that it wanted, which is not its trace.
  if (earlier_stands) {
    const auto earlier = std::find(settled.paths.begin(), settled.paths.end(), expected_);
    if (earlier != settled.paths.end()) {
      settled.paths.erase(earlier);
      settled.notes.push_back("A process could not write its trace beside " + Quoted(expected_) +
                              ".");
    }
  }
  std::map<std::string, std::vector<Claimant>> by_name;
  for (std::string& path : settled.paths) {
    const Peek peek(path);
    const std::string name = *ExpandOutputPath(pattern_, peek.process);
    const std::string with_pid = WithPid(name, peek.process.pid);
    // A process that was given an output of its own keeps it.
    if (path == name || path == with_pid) by_name[name].push_back({&path, with_pid, peek.content});
  }
  for (auto& [name, claimants] : by_name) {
    const Status given = GiveName(name, claimants, overwrite_);
    if (!given.ok()) settled.notes.push_back(given.ToString());
  }

  std::set<std::string> earlier;
  if (earlier_stands) earlier.insert(expected_);
  for (const auto& [name, claimants] : by_name) {
    if (overwrite_ && fs::exists(name, error)) earlier.insert(name);
  }
  for (const std::string& path : settled.paths) earlier.erase(path);
  for (const std::string& name : earlier)
    settled.notes.push_back(Quoted(name) + " is still the earlier file: no new trace replaced it.");
  return settled;
}

}  // namespace gpuprof::impl
