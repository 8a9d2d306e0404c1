#include "lib/base/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "lib/base/text.h"

namespace gpuprof::impl {

Status FileError(std::string_view verb, const std::string& path, int error) {
  const char* remedy = "";
  if (error == ENOSPC || error == EDQUOT) remedy = "Free some space, or write to another disk.";
  if (error == EFBIG) remedy = "Raise the limit on file size (ulimit -f).";
  if (error == ENOENT) remedy = "Check the path, and that its folder exists.";
  if (error == EACCES || error == EROFS) remedy = "Check its permissions, and its folder's.";
  return {StatusCode::kFileError,
          "Cannot " + std::string(verb) + " " + Quoted(path) + ": " +
              std::generic_category().message(error) + ".",
          remedy};
}

Result<std::shared_ptr<File>> File::Open(const std::string& path, int flags) {
  int fd = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (fd >= 0 && fd <= STDERR_FILENO) {
    const File standard(fd, path);
    fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  }
  if (fd < 0) return FileError((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path, errno);
  return std::make_shared<File>(fd, path);
}

File::File(int fd, std::string path) : fd_(fd), path_(std::move(path)), identity_(IdentityOf(fd)) {}

File::~File() {
  if (!Lost()) close(fd_);
}

std::optional<File::Identity> File::IdentityOf(int fd) {
  struct stat facts {};
  if (fstat(fd, &facts) != 0) return std::nullopt;
  return Identity(facts.st_dev, facts.st_ino);
}

bool File::Lost() const { return IdentityOf(fd_) != identity_; }

Status File::WasClosed() const {
  return {StatusCode::kFileError,
          "The program closed gpuprof's descriptor of " + Quoted(path_) + ".",
          "Close descriptors before Start, or load the file again."};
}

Status File::WriteAt(std::uint64_t offset, std::string_view bytes) const {
  if (Lost()) return WasClosed();
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes.size() > limit.rlim_cur) {
    return FileError("write", path_, EFBIG);
  }
  while (!bytes.empty()) {
    const ssize_t written = pwrite(fd_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return FileError("write", path_, written < 0 ? errno : ENOSPC);
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += static_cast<std::uint64_t>(written);
  }
  return {};
}

Status File::ReadAt(std::uint64_t offset, std::size_t size, char* out) const {
  if (Lost()) return WasClosed();
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = pread(fd_, out + done, size - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return FileError("read", path_, errno);
    if (got == 0) return {StatusCode::kFileError, Quoted(path_) + " was cut while it was in use."};
    done += static_cast<std::size_t>(got);
  }
  return {};
}

Result<std::string> File::ReadAll(std::size_t limit) const {
  std::string bytes;
  char block[1 << 14];
  if (struct stat facts{}; fstat(fd_, &facts) == 0 && S_ISREG(facts.st_mode))
    bytes.reserve(std::min(static_cast<std::size_t>(facts.st_size), limit));
  while (bytes.size() <= limit) {
    const ssize_t got = read(fd_, block, sizeof block);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return FileError("read", path_, errno);
    if (got == 0) break;
    bytes.append(block, static_cast<std::size_t>(got));
  }
  return bytes;
}

AtomicFile::AtomicFile(std::string path, Readers readers) : path_(std::move(path)) {
  struct stat existing {};
  const bool replaces = stat(path_.c_str(), &existing) == 0;
  if (replaces) {
    if (!S_ISREG(existing.st_mode)) {
      status_ = {StatusCode::kFileError,
                 "Cannot write " + Quoted(path_) + ": it is not a regular file.", "Name a file."};
      return;
    }
    // Replace what a link points to, not the link.
    std::error_code error;
    if (std::filesystem::is_symlink(path_, error)) {
      const std::filesystem::path target = std::filesystem::canonical(path_, error);
      if (!error) path_ = target;
    }
  }
  const bool as_usual = readers == Readers::kAsUsual;
  std::string name = path_.substr(0, path_.rfind('/') + 1) + ".gpuprof-XXXXXX";
  int fd = mkostemp(name.data(), O_CLOEXEC);
  if (fd >= 0 && as_usual && replaces) fchmod(fd, existing.st_mode & 0777);
  if (fd >= 0 && as_usual && !replaces) {
    // The umask cannot be read without changing it for every thread, so open applies it.
    close(fd);
    unlink(name.c_str());
    fd = open(name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (fd < 0) {
    status_ = FileError("write", path_, errno);
    return;
  }
  temporary_ = name;
  file_ = std::make_unique<File>(fd, path_);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::Write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= (1U << 20)) Flush();
}

void AtomicFile::Flush() {
  if (status_.ok()) status_ = file_->WriteAt(size_, buffer_);
  size_ += buffer_.size();
  buffer_.clear();
}

Status AtomicFile::Commit() {
  Flush();
  if (!status_.ok()) return status_;
  if (rename(temporary_.c_str(), path_.c_str()) != 0) return FileError("write", path_, errno);
  temporary_.clear();
  return {};
}

}  // namespace gpuprof::impl
