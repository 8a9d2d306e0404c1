#include "lib/record/sink/successor_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace gpuprof::impl {
namespace {

std::string DescriptorPathOf(const File& file) {
  return "/proc/self/fd/" + std::to_string(file.fd());
}

// `gpuprof run` renames the traces when the program ends, which a child may outlive.
std::string PresentPathOf(const File& file) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::read_symlink(DescriptorPathOf(file), error);
  return error ? file.path() : path.string();
}

bool IsNameOf(const File& file, const std::string& path) {
  struct stat opened {};
  struct stat named {};
  return !file.Lost() && fstat(file.fd(), &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace

std::string SuccessorPathOf(const std::string& path) {
  const std::filesystem::path whole(path);
  return whole.parent_path() / ("." + whole.filename().string() + ".next");
}

SuccessorFile::SuccessorFile(const File& old)
    : old_(old), path_(PresentPathOf(old)), hidden_path_(SuccessorPathOf(path_)), file_(Make()) {}

SuccessorFile::~SuccessorFile() {
  if (has_hidden_name_) unlink(hidden_path_.c_str());
}

Result<std::shared_ptr<File>> SuccessorFile::Make() {
  if (!IsNameOf(old_, path_)) return FileError("replace", path_, ENOENT);
  const std::string folder = std::filesystem::path(path_).parent_path() / ".";
  Result<std::shared_ptr<File>> made = File::Open(folder, O_RDWR | O_TMPFILE);
  if (!made.ok()) {
    made = File::Open(hidden_path_, O_RDWR | O_CREAT | O_EXCL);
    has_hidden_name_ = made.ok();
  }
  if (!made.ok()) return made;
  // Under the name that its errors should give.
  const int fd = fcntl((*made)->fd(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (fd < 0) return FileError("replace", path_, errno);
  return std::make_shared<File>(fd, path_);
}

Status SuccessorFile::TakeOver() {
  if (!file_.ok()) return file_.status();
  // Writing took time, in which the name may have gone to another file.
  if (!IsNameOf(old_, path_) || (*file_)->Lost()) return FileError("replace", path_, ENOENT);
  if (!has_hidden_name_ && linkat(AT_FDCWD, DescriptorPathOf(**file_).c_str(), AT_FDCWD,
                                  hidden_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    return FileError("replace", path_, errno);
  }
  has_hidden_name_ = true;
  if (std::rename(hidden_path_.c_str(), path_.c_str()) != 0)
    return FileError("replace", path_, errno);
  has_hidden_name_ = false;
  return {};
}

}  // namespace gpuprof::impl
