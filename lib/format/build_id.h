// Reads the GNU build id, by which a trace knows a module.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

namespace gpuprof::impl {

// `notes` is an ELF segment or section, with its alignment. Empty if it holds no build id.
inline std::string BuildIdAmong(std::string_view notes, std::size_t alignment) {
  const std::size_t unit = alignment == 8 ? 8 : 4;
  const auto padded = [&](std::size_t n) { return (n + unit - 1) / unit * unit; };
  for (std::size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.size();) {
    Elf64_Nhdr note;
    std::memcpy(&note, notes.data() + at, sizeof note);
    const std::size_t description = at + padded(sizeof note + note.n_namesz);
    if (description + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4)
      return std::string(notes.substr(description, note.n_descsz));
    at = description + padded(note.n_descsz);
  }
  return {};
}

}  // namespace gpuprof::impl
