#include "lib/record/sink/rotated_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

namespace gpuprof::impl {

// So deleting a file costs about an eighth of the history.
bool RotatedFiles::IsFull(std::uint64_t size) const { return limit_ && size >= *limit_ / 8; }

Status RotatedFiles::AdmitRecords(std::uint64_t size) const {
  constexpr std::uint64_t kMostReserved = 1 << 20;
  if (!limit_ || size <= *limit_ - std::min(*limit_ / 4, kMostReserved)) return {};
  return {StatusCode::kResourceExhausted,
          "One window's records did not fit under the limit on the files' size.",
          "Raise GPUPROF_MAX_SIZE (--max-size), or record shorter windows."};
}

std::optional<std::string> RotatedFiles::DeleteExcess(std::uint64_t size) {
  if (!limit_ || oldest_first_.empty() || bytes_ + size <= *limit_) return std::nullopt;
  const Part oldest = std::move(oldest_first_.front());
  oldest_first_.pop_front();
  bytes_ -= oldest.size;
  // Its owner may have moved it away, and given the name to another file.
  const Result<std::shared_ptr<File>> named = File::Open(oldest.path, O_RDONLY | O_NONBLOCK);
  if (named.ok() && (*named)->SameAs(*oldest.file)) unlink(oldest.path.c_str());
  return oldest.path;
}

std::string RotatedFiles::NextName(const std::string& path) {
  constexpr std::size_t kDigits = 6;  // so that the names sort
  const std::filesystem::path present(path);
  std::filesystem::path name;
  std::error_code error;
  do {
    std::string number = std::to_string(++last_number_);
    number.insert(0, kDigits - std::min(kDigits, number.size()), '0');
    name = present.parent_path() /
           (present.stem().string() + ".part" + number + present.extension().string());
  } while (std::filesystem::exists(name, error));
  return name;
}

void RotatedFiles::Add(std::string path, std::shared_ptr<File> file, std::uint64_t size) {
  oldest_first_.push_back({std::move(path), std::move(file), size});
  bytes_ += size;
  ++rotations_;
}

bool RotatedFiles::Holds(const File& file) const {
  return std::any_of(oldest_first_.begin(), oldest_first_.end(),
                     [&](const Part& part) { return part.file->SameAs(file); });
}

}  // namespace gpuprof::impl
