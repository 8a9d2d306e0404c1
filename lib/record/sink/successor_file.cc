#include "lib/record/sink/successor_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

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
  return made;
}

Status SuccessorFile::CopyStart(std::uint64_t bytes) {
  constexpr std::uint64_t kBlockBytes = 1 << 20;
  Status status = file_.status();
  std::string block;
  for (std::uint64_t at = 0; at < bytes && status.ok(); at += kBlockBytes) {
    block.resize(std::min(kBlockBytes, bytes - at));
    status = old_.ReadAt(at, block.size(), block.data());
    if (status.ok()) status = Append(block);
  }
  return status;
}

Status SuccessorFile::Append(std::string_view bytes) {
  if (!file_.ok()) return file_.status();
  return (*file_)->WriteAt(std::exchange(size_, size_ + bytes.size()), bytes);
}

Result<std::shared_ptr<File>> SuccessorFile::TakeOver() {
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
  // A descriptor that was opened without a name never learns one, and the next successor needs it.
  const Result<std::shared_ptr<File>> named = File::Open(path_, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
  return named.ok() && (*named)->SameAs(**file_) ? named : file_;
}

}  // namespace gpuprof::impl
