#include "lib/analyze/load.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "lib/base/text.h"
#include "lib/format/frame_writer.h"

namespace gpuprof::impl {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)

// Smaller files are read at once, so that a thousand ranks do not take a thousand descriptors.
constexpr std::size_t kReadAtOnceBytes = 4 << 20;
constexpr std::size_t kMaxPipeBytes = std::size_t{1} << 30;

Status NotATrace(const std::string& path, std::string_view head) {
  const auto looks_like = [&](const std::string& what, const std::string& remedy) {
    return Status(StatusCode::kBadTrace, Quoted(path) + " is not a gpuprof trace: " + what + ".",
                  remedy);
  };
  const std::string extension = fs::path(path).extension();
  if (head.empty()) return looks_like("it is empty", "Check that the program started gpuprof.");
  if (StartsWith(head, "NVIDIA Tegra Profiler Report") || extension == ".nsys-rep" ||
      extension == ".qdrep") {
    return looks_like("it is an Nsight Systems report",
                      "Export it with `nsys export --type sqlite " + Printable(path) +
                          "`, and read the .sqlite file.");
  }
  if (extension == ".qdstrm")
    return looks_like("it is a raw Nsight Systems stream",
                      "Convert it with QdstrmImporter, then `nsys export --type sqlite`.");
  if (StartsWith(head, kSqliteMagic))
    return looks_like("it is an SQLite database",
                      "Save it to a file first: it cannot be read from a pipe.");
  if (extension == ".ncu-rep")
    return looks_like("it is an Nsight Compute report", "Open it with ncu --import.");
  if (extension == ".pftrace")
    return looks_like("it is a Perfetto trace",
                      "Give the .gpuprof file that it was exported from.");
  if (StartsWith(head, "\177ELF"))
    return looks_like("it is a program or library",
                      "To profile it, use `gpuprof run -- " + Printable(path) + "`.");
  if (StartsWith(head, "version https://git-lfs"))
    return looks_like("it is a Git LFS pointer", "Run `git lfs pull`.");
  for (const auto& [magic, name] : {std::pair("\x1F\x8B"sv, "gzip"), std::pair("\3757zXZ"sv, "xz"),
                                    std::pair("\x28\xB5\x2F\xFD"sv, "zstd"),
                                    std::pair("PK\3\4"sv, "zip"), std::pair("BZh"sv, "bzip2")}) {
    if (StartsWith(head, magic))
      return looks_like(std::string("it is compressed with ") + name, "Unpack it first.");
  }
  constexpr char kRemedy[] =
      "Give a .gpuprof file, an nsys .sqlite export, torch.profiler's JSON or an nvprof file.";
  const std::string_view line =
      head.substr(0, std::min<std::size_t>(head.find_first_of("\r\n"), 40));
  if (Printable(line) != line) return looks_like("it is binary data of another kind", kRemedy);
  return looks_like(StartsWith(head, "{") || StartsWith(head, "[")
                        ? "it looks like JSON"
                        : "it looks like text, beginning " + Quoted(line),
                    kRemedy);
}

// A file whose beginning is damaged or cut short is still a trace.
bool LooksLikeTrace(std::string_view head) {
  return Contains(head, kFrameStart) || (head.size() > 1 && StartsWith(kFrameStart, head));
}

Result<std::vector<Segment>> Open(const std::string& path, const ForeignFormats& foreign,
                                  bool may_be_empty) {
  const Result<std::shared_ptr<File>> file = File::Open(path, O_RDONLY);
  if (!file.ok()) return file.status();
  struct stat facts {};
  const bool regular = fstat((*file)->fd(), &facts) == 0 && S_ISREG(facts.st_mode);
  Result<std::string> head = (*file)->ReadAll(kReadAtOnceBytes);
  if (!head.ok()) return head.status();
  if (foreign.recognizes(*head, regular)) return foreign.convert(**file, *head);
  // A rank that died as it made its file should not hide the others.
  if (head->empty() && may_be_empty) *head = kFrameStart;
  if (StartsWith(*head, kSqliteMagic) || StartsWith(*head, "\177ELF") || !LooksLikeTrace(*head))
    return NotATrace(path, *head);
  if (regular && head->size() > kReadAtOnceBytes)
    return std::vector{Segment{nullptr, *file, 0, static_cast<std::uint64_t>(facts.st_size), path}};
  if (!regular) {
    const Result<std::string> rest = (*file)->ReadAll(kMaxPipeBytes);
    if (!rest.ok()) return rest.status();
    if (rest->size() > kMaxPipeBytes)
      return Status(StatusCode::kResourceExhausted,
                    Quoted(path) + " is a pipe with more than 1 GiB.", "Save it to a file first.");
    *head += *rest;
  }
  head->shrink_to_fit();
  return std::vector{
      Segment::InMemory(std::make_shared<const std::string>(*std::move(head)), path)};
}

bool IsFolder(const std::string& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

bool IsImportable(const std::string& path, const ForeignFormats& foreign) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return false;
  const Result<std::shared_ptr<File>> file = File::Open(path, O_RDONLY);
  if (!file.ok()) return false;
  const Result<std::string> head = (*file)->ReadAll(kRecognizedBytes);
  return head.ok() && foreign.recognizes(*head, true);
}

// Other tools' files count only where there is no .gpuprof file, whose exports they might be.
Result<std::vector<std::string>> FilesIn(const std::string& folder, const ForeignFormats& foreign) {
  std::vector<std::string> files;
  std::vector<std::string> others;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (StartsWith(entry->path().filename().native(), ".")) continue;
    (entry->path().extension() == ".gpuprof" ? files : others).push_back(entry->path());
  }
  if (error) return FileError("read", folder, error.value());
  if (files.empty()) {
    for (const std::string& other : others) {
      if (IsImportable(other, foreign)) files.push_back(other);
    }
  }
  if (files.empty()) {
    return Status(StatusCode::kBadTrace,
                  "The folder " + Quoted(folder) +
                      " has no .gpuprof files, nor a trace of nsys, nvprof or torch.profiler.",
                  "Name the traces themselves.");
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

Result<std::vector<std::string>> ListFiles(const std::vector<std::string>& paths,
                                           const ForeignFormats& foreign) {
  if (paths.empty())
    return Status(StatusCode::kInvalidArgument, "No trace was named.",
                  "Give at least one file or folder.");
  std::vector<std::string> listed;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    const Result<std::vector<std::string>> files =
        IsFolder(path) ? FilesIn(path, foreign) : std::vector{path};
    if (!files.ok()) return files.status();
    for (const std::string& file : *files) {
      std::error_code error;
      const fs::path real = fs::canonical(file, error);
      if (error || seen.insert(real).second) listed.push_back(file);
    }
  }
  return foreign.distinct(listed);
}

Result<Trace> OpenFiles(const std::vector<std::string>& paths, const ForeignFormats& foreign) {
  const Result<std::vector<std::string>> files = ListFiles(paths, foreign);
  if (!files.ok()) return files.status();
  const bool several = paths.size() > 1 || files->size() > 1;
  std::vector<Segment> segments;
  for (const std::string& file : *files) {
    const Result<std::vector<Segment>> opened = Open(file, foreign, several);
    if (!opened.ok()) return opened.status();
    segments.insert(segments.end(), opened->begin(), opened->end());
  }
  const bool any_folder = std::any_of(paths.begin(), paths.end(), IsFolder);
  // As a frame, so that it outlasts Save and export.
  if (any_folder) segments.push_back(Segment::InMemory(FrameWriter().WriteWholeJob()));
  return Storage::MakeTrace(std::move(segments));
}

Result<Trace> ReadWhole(const UnreadTrace& unread) {
  if (Status decoded = ModelOf(unread.trace, unread.hooks)->status; !decoded.ok()) return decoded;
  return unread.trace;
}

}  // namespace gpuprof::impl
