#include "lib/record/live/save_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/format/storage.h"
#include "lib/record/host/worker.h"

namespace gpuprof::impl {
namespace {

constexpr std::string_view kSavePrefix = "save-";
// What an AtomicFile leaves if its process is killed.
constexpr std::string_view kUnfinishedSavePrefix = ".gpuprof-";

struct SavesSoFar {
  std::uint64_t bytes = 0;
  std::uint64_t last_own_number = 0;
};

std::string OwnSavePrefix() {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, sizeof host - 1);
  return std::string(kSavePrefix) + host + "-" + std::to_string(getpid()) + "-";
}

Result<SavesSoFar> SurveySaves(const std::string& folder, const std::string& own_prefix) {
  SavesSoFar saves;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!StartsWith(name, kSavePrefix) && !StartsWith(name, kUnfinishedSavePrefix)) continue;
    std::error_code gone;
    const std::uintmax_t size = entry->file_size(gone);
    if (!gone) saves.bytes += size;
    if (!StartsWith(name, own_prefix)) continue;
    const std::uint64_t number = std::strtoull(name.c_str() + own_prefix.size(), nullptr, 10);
    saves.last_own_number = std::max(saves.last_own_number, number);
  }
  if (error) return FileError("read", folder, error.value());
  return saves;
}

// A save matters more than an exact cap. So it goes ahead without the lock if the file system has
// none, or if a process has been stopped while it holds it.
void AwaitFolderLock(const File& folder) {
  const Deadline limit = After(std::chrono::seconds(10));
  while (flock(folder.fd(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && !Passed(limit))
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

std::uint64_t SavedSizeOf(const Trace& trace) {
  std::uint64_t bytes = 0;
  if (const Storage* storage = Storage::Of(trace)) {
    for (const Segment& segment : storage->segments()) bytes += segment.size;
  }
  return bytes;
}

}  // namespace

Result<std::string> PrepareSaveFolder(const std::string& folder) {
  std::error_code error;
  const std::string path = std::filesystem::absolute(folder, error);
  if (!error) std::filesystem::create_directories(path, error);
  if (error) return FileError("save in", folder, error.value());
  if (faccessat(AT_FDCWD, path.c_str(), R_OK | W_OK | X_OK, AT_EACCESS) != 0)
    return FileError("save in", folder, errno);
  return path;
}

Result<std::string> SaveInFolder(const Trace& trace, const std::string& folder, std::uint64_t cap) {
  // The whole folder may have been moved away to make room.
  if (Result<std::string> there = PrepareSaveFolder(folder); !there.ok()) return there;
  const Result<std::shared_ptr<File>> opened = File::Open(folder, O_RDONLY | O_DIRECTORY);
  if (!opened.ok()) return opened.status();
  const File& lock = **opened;
  AwaitFolderLock(lock);
  // Closing would not do, if the program has forked meanwhile.
  const absl::Cleanup unlock = [&] {
    if (!lock.Lost()) flock(lock.fd(), LOCK_UN);
  };

  const std::string own_prefix = OwnSavePrefix();
  const Result<SavesSoFar> saves = SurveySaves(folder, own_prefix);
  if (!saves.ok()) return saves.status();
  const std::uint64_t bytes = SavedSizeOf(trace);
  if (saves->bytes + bytes > cap) {
    return Status(StatusCode::kResourceExhausted,
                  "Another " + HumanBytes(static_cast<double>(bytes)) +
                      " would take the saves in " + Quoted(folder) + " over their cap of " +
                      HumanBytes(static_cast<double>(cap)) + ".",
                  "Move earlier saves away, or raise GPUPROF_SAVE_CAP (--save-cap).");
  }
  const std::string path = std::filesystem::path(folder) /
                           (own_prefix + std::to_string(saves->last_own_number + 1) + ".gpuprof");
  if (Status saved = trace.Save(path); !saved.ok())
    return Status(StatusCode::kFileError, saved.cause(), saved.remedy());
  return path;
}

}  // namespace gpuprof::impl
