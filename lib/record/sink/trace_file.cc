#include "lib/record/sink/trace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <utility>

#include "lib/base/environment.h"
#include "lib/base/text.h"
#include "lib/record/host/process.h"
#include "lib/record/sink/successor_file.h"

namespace gpuprof::impl {
namespace {

namespace fs = std::filesystem;

std::string BeforeExtension(const fs::path& path, const std::string& part) {
  return path.parent_path() / (path.stem().string() + part + path.extension().string());
}

std::optional<std::string> Substitute(char letter, const ProcessInfo& process) {
  switch (letter) {
    case 'p':
      return std::to_string(process.pid);
    case 'r':
      return std::to_string(process.rank.value_or(0));
    case 'h':
      return process.host;
    case '%':
      return "%";
    default:
      return std::nullopt;
  }
}

// `tag` is + for a file that was made, or should have been, and - for one that is gone again.
void TellRun(char tag, const std::string& path) {
  const std::string log_path = Env(kRunLogVariable);
  // The log is a descriptor of `gpuprof run`, whose process id may have passed to another.
  std::error_code error;
  if (!StartsWith(fs::read_symlink(log_path, error).string(), "/memfd:gpuprof-run")) return;
  const Result<std::shared_ptr<File>> log = File::Open(log_path, O_WRONLY | O_APPEND);
  const std::string entry = tag + path;
  if (log.ok()) std::ignore = write((*log)->fd(), entry.c_str(), entry.size() + 1);
}

// A process keeps its id through exec, so the plain name may be that of its earlier program.
std::string FreeNameWithId(const fs::path& path, std::uint32_t pid) {
  const std::string id = "." + std::to_string(pid);
  std::string name = BeforeExtension(path, id);
  std::error_code error;
  for (int turn = 2; fs::exists(name, error); ++turn)
    name = BeforeExtension(path, id + "-" + std::to_string(turn));
  return name;
}

bool RenameWithoutReplacing(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // Network file systems lack that flag.
  return errno != EEXIST && link(from.c_str(), to.c_str()) == 0 && unlink(from.c_str()) == 0;
}

}  // namespace

Result<std::string> ExpandOutputPath(const std::string& pattern, const ProcessInfo& process) {
  std::string path;
  bool distinct = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      path += pattern[at];
      continue;
    }
    const char letter = pattern[++at];
    const std::optional<std::string> text = Substitute(letter, process);
    if (!text) {
      return Status(StatusCode::kInvalidArgument,
                    "The output name " + Quoted(pattern) + " has a % that stands for nothing.",
                    "Use %p for the process, %h for the host, %r for the rank and %% for itself.");
    }
    path += *text;
    distinct |= letter == 'p' || letter == 'r';
  }
  const std::string rank = "rank" + std::to_string(process.rank.value_or(0));
  std::error_code error;
  if (path.empty() || path.back() == '/' || fs::is_directory(path, error)) {
    const std::string name = process.host + "-" + std::to_string(process.pid) + ".gpuprof";
    return (fs::path(path) / (process.rank ? rank + "-" + name : name)).string();
  }
  const bool many_ranks = process.rank && process.ranks != 1;
  return many_ranks && !distinct ? BeforeExtension(path, "." + rank) : path;
}

bool HoldsAny(const EncodedChunk& chunk, Sources sources) {
  return std::any_of(std::begin(kSourceTable), std::end(kSourceTable), [&](const SourceRow& row) {
    return (Bit(row.source) & sources) != 0 && chunk.records[IndexOf(row.source)] > 0;
  });
}

void TraceFile::Reopen() {
  const Result<std::shared_ptr<File>> again = File::Open(path_, O_RDWR);
  if (again.ok() && (*again)->SameAs(*file_)) file_ = *again;
}

Result<Segment> TraceFile::Append(const Frame& frame) {
  if (frame != last_frame_) {
    if (file_->Lost()) Reopen();
    while (const std::optional<std::string> gone = rotated_.DeleteExcess(size_ + frame->size()))
      TellRun('-', *gone);
    if (Status written = file_->WriteAt(size_, *frame); !written.ok()) {
      if (!file_->Lost()) std::ignore = ftruncate(file_->fd(), static_cast<off_t>(size_));
      return written;
    }
    size_ += frame->size();
    last_frame_ = frame;
  }
  return Segment{nullptr, file_, size_ - frame->size(), frame->size(), path_};
}

Result<Segment> TraceFile::AppendRecords(const Frame& frame) {
  const Status admitted =
      frame == last_frame_ ? Status() : rotated_.AdmitRecords(size_ + frame->size());
  if (!admitted.ok()) return admitted;
  return Append(frame);
}

Status TraceFile::CutTo(std::uint64_t size) {
  if (size == size_) return {};
  if (file_->Lost()) Reopen();
  if (file_->Lost()) return FileError("write", path_, EBADF);
  if (ftruncate(file_->fd(), static_cast<off_t>(size)) != 0)
    return FileError("write", path_, errno);
  size_ = size;
  last_frame_ = nullptr;
  return {};
}

Status TraceFile::Replace(std::uint64_t kept_bytes, const std::vector<Frame>& frames) {
  if (file_->Lost()) Reopen();
  SuccessorFile successor(*file_);
  if (Status copied = successor.CopyStart(kept_bytes); !copied.ok()) return copied;
  for (const Frame& frame : frames) {
    if (Status written = successor.Append(*frame); !written.ok()) return written;
  }
  const Result<std::shared_ptr<File>> file = successor.TakeOver();
  if (!file.ok()) return file.status();
  file_ = *file;
  size_ = successor.size();
  last_frame_ = nullptr;
  return {};
}

void TraceFile::SetMaxSize(std::optional<std::uint64_t> bytes) {
  rotated_.SetLimit(bytes);
  // The program may change its directory before the file rotates.
  std::error_code error;
  const std::string absolute = fs::absolute(path_, error);
  if (bytes && !error) path_ = absolute;
}

bool TraceFile::Rotate() {
  // Its owner may have taken the file away.
  const Result<std::shared_ptr<File>> named = File::Open(path_, O_RDONLY | O_NONBLOCK);
  const bool in_place = named.ok() && (*named)->SameAs(*file_);
  const std::string numbered = rotated_.NextName(path_);
  if (in_place && !RenameWithoutReplacing(path_, numbered)) return false;
  const Result<std::shared_ptr<File>> next = File::Open(path_, O_RDWR | O_CREAT | O_EXCL);
  if (!next.ok()) {
    if (in_place) RenameWithoutReplacing(numbered, path_);
    return false;
  }
  if (in_place) TellRun('+', numbered);
  rotated_.Add(numbered, std::exchange(file_, *next), std::exchange(size_, 0));
  last_frame_ = nullptr;
  idle_ = false;
  return true;
}

void TraceFile::MakeProvisional(std::string name) {
  wanted_path_ = std::move(name);
  idle_ = provisional_ = true;
}

void TraceFile::Notice(const EncodedChunk& chunk) {
  if (HoldsAny(chunk, kAllSources & ~kCallSources & ~Bit(Source::kOsCalls))) idle_ = false;
  if (wanted_path_.empty() || !HoldsAny(chunk, kGpuWork)) return;
  const std::string wanted = std::exchange(wanted_path_, {});
  if (!RenameWithoutReplacing(path_, wanted)) return;
  TellRun('+', wanted);
  TellRun('-', std::exchange(path_, wanted));
}

void TraceFile::RemoveIfIdle() {
  if (std::exchange(idle_, false) && unlink(path_.c_str()) == 0) TellRun('-', path_);
}

Result<std::shared_ptr<TraceFile>> TraceFiles::OpenPath(const std::string& path, bool overwrite) {
  struct stat facts {};
  const auto identity = [&] {
    std::error_code error;
    return Identity(fs::weakly_canonical(path, error), facts.st_dev, facts.st_ino);
  };
  const bool exists = stat(path.c_str(), &facts) == 0;
  const auto known = exists ? made_.find(identity()) : made_.end();
  const bool own = known != made_.end();
  if (auto open = own ? known->second.lock() : nullptr) return open;
  if (exists && !S_ISREG(facts.st_mode)) {
    return Status(StatusCode::kFileError,
                  "Cannot write " + Quoted(path) + ": it is not a regular file.", "Name a file.");
  }
  if (exists && !own && !overwrite) {
    return Status(StatusCode::kFailedPrecondition, Quoted(path) + " exists already.",
                  "Choose another name, put %p in it, or set GPUPROF_OVERWRITE=1.");
  }
  // A new file, so that it is private and nobody's open trace changes under them.
  if (exists && !own && unlink(path.c_str()) != 0) return FileError("replace", path, errno);
  Result<std::shared_ptr<File>> file = File::Open(path, own ? O_RDWR : O_RDWR | O_CREAT | O_EXCL);
  if (!file.ok()) return file.status();
  if (fstat((*file)->fd(), &facts) != 0) return FileError("write", path, errno);
  auto trace_file = std::make_shared<TraceFile>(*file, facts.st_size);
  made_[identity()] = trace_file;
  return trace_file;
}

bool TraceFiles::Rotate(const std::shared_ptr<TraceFile>& file) {
  if (!file->Rotate()) return false;
  for (auto known = made_.begin(); known != made_.end();)
    known = known->second.lock() == file ? made_.erase(known) : std::next(known);
  struct stat facts {};
  std::error_code error;
  if (stat(file->path().c_str(), &facts) == 0)
    made_[{fs::weakly_canonical(file->path(), error), facts.st_dev, facts.st_ino}] = file;
  return true;
}

// It never replaces a file: `gpuprof run` does that once the job has left a trace.
Result<std::shared_ptr<TraceFile>> TraceFiles::OpenUnderRun(const std::string& path,
                                                            const ProcessInfo& process,
                                                            bool named_by_process) {
  // The program may change its directory before the file is renamed.
  std::error_code error;
  const std::string wanted = fs::absolute(path, error);
  const bool is_own_name = named_by_process && !fs::exists(wanted, error);
  const std::string first = is_own_name ? wanted : FreeNameWithId(wanted, process.pid);
  Result<std::shared_ptr<TraceFile>> file = OpenPath(first, false);
  TellRun('+', first);
  if (file.ok()) (*file)->MakeProvisional(is_own_name ? "" : wanted);
  return file;
}

Result<std::shared_ptr<TraceFile>> TraceFiles::Open(const std::string& pattern, bool overwrite) {
  const ProcessInfo process = DescribeProcess();
  const Result<std::string> path = ExpandOutputPath(pattern, process);
  if (!path.ok()) return path.status();
  std::error_code error;
  if (pattern.back() == '/') fs::create_directories(fs::path(*path).parent_path(), error);
  if (Env(kRunLogVariable).empty()) return OpenPath(*path, overwrite);
  ProcessInfo another = process;
  ++another.pid;
  return OpenUnderRun(*path, process, *ExpandOutputPath(pattern, another) != *path);
}

}  // namespace gpuprof::impl
