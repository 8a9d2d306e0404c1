// File descriptors, and files that appear whole or not at all. Standard library and POSIX only.
#pragma once

#include <gpuprof/status.h>
#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gpuprof::impl {

// "Cannot <verb> "<path>": <reason>.", with a remedy that fits `error`.
Status FileError(std::string_view verb, const std::string& path, int error);

class File {
 public:
  // A file that this makes is private to its owner. It never takes the place of a closed standard
  // stream, to which the program may still print.
  static Result<std::shared_ptr<File>> Open(const std::string& path, int flags);
  File(int fd, std::string path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  // A program may close descriptors that it did not open, as daemons do, and then get the same
  // number for a file of its own. This then leaves that alone: it fails to read or write.
  [[nodiscard]] bool Lost() const;
  [[nodiscard]] bool SameAs(const File& other) const { return identity_ == other.identity_; }

  // Fails, rather than raising SIGXFSZ, past the process's limit on file size.
  [[nodiscard]] Status WriteAt(std::uint64_t offset, std::string_view bytes) const;
  // Fails if the file ends early.
  [[nodiscard]] Status ReadAt(std::uint64_t offset, std::size_t size, char* out) const;
  // Reads on to the end, pipes included, but stops once it has more than `limit` bytes.
  [[nodiscard]] Result<std::string> ReadAll(std::size_t limit) const;

 private:
  using Identity = std::pair<dev_t, ino_t>;
  static std::optional<Identity> IdentityOf(int fd);
  [[nodiscard]] Status WasClosed() const;

  int fd_;
  std::string path_;
  std::optional<Identity> identity_;
};

// Writes beside the target, and takes its place on Commit. Without one, it leaves nothing behind.
class AtomicFile {
 public:
  // A trace holds a program's names and addresses, so it is its owner's alone. Any other file gets
  // the permissions of the one that it replaces, or else what the umask allows.
  enum class Readers { kOwner, kAsUsual };

  explicit AtomicFile(std::string path, Readers readers = Readers::kOwner);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // The first failure. Later writes do nothing, and Commit returns it.
  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  // For a library that writes the file itself.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }

  void Write(std::string_view bytes);
  [[nodiscard]] Status Commit();

 private:
  void Flush();

  std::string path_;
  std::string temporary_;
  std::unique_ptr<File> file_;
  std::string buffer_;
  std::uint64_t size_ = 0;
  Status status_;
};

}  // namespace gpuprof::impl
