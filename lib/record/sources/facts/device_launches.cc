#include "lib/record/sources/facts/device_launches.h"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

template <class T>
std::optional<T> ReadAt(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string_view Contents(std::string_view cubin, const Elf64_Shdr& section) {
  return section.sh_offset > cubin.size() ? "" : cubin.substr(section.sh_offset, section.sh_size);
}

bool LaunchesFromDevice(std::string_view function) {
  for (const char* prefix : {"__cudaCDP2LaunchDevice", "__cuda_syscall_cnpv2LaunchDevice",
                             "cudaLaunchDevice", "cnpLaunchDevice", "cudaGraphLaunch"}) {
    if (StartsWith(function, prefix)) return true;
  }
  return false;
}

void ListFunctions(std::string_view symbols, std::string_view names,
                   std::vector<std::string_view>& functions) {
  for (std::size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size(); at += sizeof(Elf64_Sym)) {
    const Elf64_Sym symbol = *ReadAt<Elf64_Sym>(symbols, at);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_name >= names.size()) continue;
    const std::string_view rest = names.substr(symbol.st_name);
    functions.push_back(rest.substr(0, rest.find('\0')));
  }
}

}  // namespace

std::vector<std::string> FunctionsThatMayLaunch(std::string_view cubin) {
  const std::optional<Elf64_Ehdr> header = ReadAt<Elf64_Ehdr>(cubin, 0);
  if (!header || !StartsWith(cubin, ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64) return {};
  const auto section_at = [&](std::uint64_t index) {
    return ReadAt<Elf64_Shdr>(cubin, header->e_shoff + index * sizeof(Elf64_Shdr))
        .value_or(Elf64_Shdr{});
  };
  // A count too large for the header lies in the first section.
  const std::uint64_t sections = std::min<std::uint64_t>(
      header->e_shnum != 0 ? header->e_shnum : section_at(0).sh_size, cubin.size());
  std::vector<std::string_view> functions;
  for (std::uint64_t index = 0; index < sections; ++index) {
    const Elf64_Shdr section = section_at(index);
    if (section.sh_type != SHT_SYMTAB) continue;
    ListFunctions(Contents(cubin, section), Contents(cubin, section_at(section.sh_link)),
                  functions);
    break;
  }
  if (std::none_of(functions.begin(), functions.end(), LaunchesFromDevice)) return {};
  return {functions.begin(), functions.end()};
}

}  // namespace gpuprof::impl
