#include "lib/record/sink/trace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <tuple>

#include "lib/base/environment.h"
#include "lib/base/text.h"
#include "lib/record/host/process.h"

namespace gpuprof::impl {
namespace {

namespace fs = std::filesystem;

std::string BeforeExtension(const fs::path& path, const std::string& part) {
  return path.parent_path() / (path.stem().string() + part + path.extension().string());
}

// An inode's number is reused once its file is deleted, so the path is part of the identity.
using Identity = std::tuple<std::string, dev_t, ino_t>;

Identity IdentityOf(const std::string& path, const struct stat& facts) {
  std::error_code error;
  return {fs::weakly_canonical(path, error), facts.st_dev, facts.st_ino};
}

void TellLauncher(const std::string& path) {
  const std::string log_path = Env(kRunLogVariable);
  if (log_path.empty()) return;
  const Result<std::shared_ptr<File>> log = File::Open(log_path, O_WRONLY | O_APPEND);
  if (log.ok()) std::ignore = write((*log)->fd(), path.c_str(), path.size() + 1);
}

Result<std::shared_ptr<OutputFile>> OpenPath(const std::string& path, bool overwrite) {
  static auto& made = *new std::map<Identity, std::weak_ptr<OutputFile>>;
  struct stat facts {};
  const bool exists = stat(path.c_str(), &facts) == 0;
  const auto known = exists ? made.find(IdentityOf(path, facts)) : made.end();
  const bool own = known != made.end();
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
  auto output = std::make_shared<OutputFile>(*file, facts.st_size);
  made[IdentityOf(path, facts)] = output;
  if (!own) TellLauncher(path);
  return output;
}

}  // namespace

Result<std::string> ExpandOutputPath(const std::string& pattern, const ProcessInfo& process) {
  const std::string pid = std::to_string(process.pid);
  const std::string rank = std::to_string(process.rank.value_or(0));
  std::string path;
  bool distinct = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      path += pattern[at];
      continue;
    }
    const char letter = ++at < pattern.size() ? pattern[at] : ' ';
    if (!Contains("phr%", {&letter, 1})) {
      return Status(StatusCode::kInvalidArgument,
                    "The output name " + Quoted(pattern) + " has a % that stands for nothing.",
                    "Use %p for the process, %h for the host, %r for the rank and %% for itself.");
    }
    path += letter == 'p' ? pid : letter == 'r' ? rank : letter == 'h' ? process.host : "%";
    distinct |= letter == 'p' || letter == 'r';
  }
  std::error_code error;
  if (path.empty() || path.back() == '/' || fs::is_directory(path, error)) {
    return (fs::path(path) /
            ((process.rank ? "rank" + rank + "-" : "") + process.host + "-" + pid + ".gpuprof"))
        .string();
  }
  const bool many_ranks = process.rank && process.ranks != 1;
  return many_ranks && !distinct ? BeforeExtension(path, ".rank" + rank) : path;
}

Result<std::shared_ptr<OutputFile>> OutputFile::Open(const std::string& pattern, bool overwrite) {
  const ProcessInfo process = DescribeProcess();
  const Result<std::string> path = ExpandOutputPath(pattern, process);
  if (!path.ok()) return path.status();
  std::error_code error;
  if (pattern.back() == '/') fs::create_directories(fs::path(*path).parent_path(), error);
  const bool launched = !Env(kRunLogVariable).empty();
  Result<std::shared_ptr<OutputFile>> file = OpenPath(*path, overwrite && !launched);
  if (file.ok() || !launched || !fs::exists(*path, error)) return file;
  return OpenPath(BeforeExtension(*path, "." + std::to_string(process.pid)), false);
}

Result<Segment> OutputFile::Append(const Frame& frame) {
  if (frame != last_frame_) {
    if (Status written = file_->WriteAt(size_, *frame); !written.ok()) {
      std::ignore = ftruncate(file_->fd(), static_cast<off_t>(size_));
      return written;
    }
    size_ += frame->size();
    last_frame_ = frame;
  }
  return Segment{nullptr, file_, size_ - frame->size(), frame->size(), file_->path()};
}

}  // namespace gpuprof::impl
