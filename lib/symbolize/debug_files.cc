#include "lib/symbolize/debug_files.h"

#include <elf.h>
#include <fcntl.h>

#include <cstring>
#include <filesystem>
#include <optional>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/format/build_id.h"

namespace gpuprof::impl {
namespace {

constexpr char kSystemDebugFolder[] = "/usr/lib/debug";

struct ElfFacts {
  std::string build_id;
  std::string debug_link;  // the name of its separate debug file
  bool has_symbols = false;
  bool has_lines = false;
};

// Empty if it cannot be read. Only small sections are wanted.
std::string ContentOf(const File& file, const Elf64_Shdr& section) {
  constexpr std::uint64_t kLargest = 1 << 20;
  if (section.sh_type == SHT_NOBITS || section.sh_size > kLargest) return {};
  std::string bytes(section.sh_size, '\0');
  return file.ReadAt(section.sh_offset, bytes.size(), bytes.data()).ok() ? bytes : "";
}

std::vector<Elf64_Shdr> SectionsOf(const File& file, Elf64_Ehdr& header) {
  if (!file.ReadAt(0, sizeof header, reinterpret_cast<char*>(&header)).ok()) return {};
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return {};
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  const Status read = file.ReadAt(header.e_shoff, sections.size() * sizeof(Elf64_Shdr),
                                  reinterpret_cast<char*>(sections.data()));
  return read.ok() ? sections : std::vector<Elf64_Shdr>();
}

// Nothing if there is no such file.
std::optional<ElfFacts> ReadElfFacts(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  const Result<std::shared_ptr<File>> file = File::Open(path, O_RDONLY);
  if (!file.ok()) return std::nullopt;
  ElfFacts facts;
  Elf64_Ehdr header{};
  const std::vector<Elf64_Shdr> sections = SectionsOf(**file, header);
  if (header.e_shstrndx >= sections.size()) return facts;
  const std::string names = ContentOf(**file, sections[header.e_shstrndx]);
  for (const Elf64_Shdr& section : sections) {
    const std::string_view name = section.sh_name < names.size() ? &names[section.sh_name] : "";
    if (section.sh_type == SHT_SYMTAB) facts.has_symbols = true;
    if (name == ".debug_line" || name == ".zdebug_line") facts.has_lines = true;
    if (name == ".gnu_debuglink") {
      const std::string link = ContentOf(**file, section);
      facts.debug_link = link.substr(0, link.find('\0'));
    }
    if (section.sh_type == SHT_NOTE && facts.build_id.empty())
      facts.build_id = BuildIdAmong(ContentOf(**file, section), section.sh_addralign);
  }
  return facts;
}

class DebugFileSearch {
 public:
  DebugFileSearch(const ModuleInfo& module, const std::string& folder)
      : module_(module), name_(FileName(module.path)) {
    const std::string home = std::filesystem::path(module.path).parent_path();
    if (!folder.empty()) folders_.push_back(folder);
    folders_.insert(folders_.end(), {home, kSystemDebugFolder + home, kSystemDebugFolder});
    best_.problem =
        Quoted(module.path) +
        " is not here, so its addresses stay unresolved. Name its folder with --symbols.";
  }

  DebugFile Run() {
    for (const std::string& folder : folders_) Try(absl::StrCat(folder, "/", name_));
    const std::string id = absl::BytesToHexString(module_.build_id);
    const std::string link = debug_link_;
    for (const std::string& folder : folders_) {
      if (id.size() > 2)
        Try(absl::StrCat(folder, "/.build-id/", id.substr(0, 2), "/", id.substr(2), ".debug"));
      for (const std::string& name : {name_ + ".debug", link}) {
        Try(absl::StrCat(folder, "/", name));
        Try(absl::StrCat(folder, "/.debug/", name));
      }
    }
    return best_;
  }

 private:
  void Try(const std::string& path) {
    const std::optional<ElfFacts> facts = found_lines_ ? std::nullopt : ReadElfFacts(path);
    if (!facts) return;
    if (module_.build_id.empty() || facts->build_id != module_.build_id) {
      if (best_.path.empty()) best_.problem = WhyNot(path);
      return;
    }
    if (debug_link_.empty()) debug_link_ = facts->debug_link;
    found_lines_ = facts->has_lines;
    const bool better = found_lines_ || (facts->has_symbols && !best_.has_symbols);
    if (best_.path.empty() || better) best_ = {path, "", facts->has_symbols};
  }

  [[nodiscard]] std::string WhyNot(const std::string& path) const {
    if (module_.build_id.empty()) {
      return Quoted(module_.path) +
             " had no build id, so no file can be trusted to resolve its addresses. Link it with "
             "--build-id.";
    }
    return Quoted(path) +
           " is not the build that was recorded (its build id differs), so its addresses stay "
           "unresolved. Name the right one's folder with --symbols.";
  }

  const ModuleInfo& module_;
  const std::string name_;
  std::vector<std::string> folders_;
  std::string debug_link_;
  bool found_lines_ = false;
  DebugFile best_;
};

}  // namespace

DebugFile FindDebugFile(const ModuleInfo& module, const std::string& folder) {
  return DebugFileSearch(module, folder).Run();
}

}  // namespace gpuprof::impl
