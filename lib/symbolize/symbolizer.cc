#include "lib/symbolize/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

const Dwfl_Callbacks kCallbacks = {nullptr, dwfl_standard_find_debuginfo,
                                   dwfl_offline_section_address, nullptr};

struct Binary {
  std::shared_ptr<Dwfl> session;
  Dwfl_Module* module = nullptr;
  std::string problem;
  std::map<std::uint64_t, CodeLocation> known;
};

Binary Open(const ModuleInfo& recorded, const std::string& folder) {
  unsetenv("DEBUGINFOD_URLS");  // or libdw would ask the network
  Binary binary;
  binary.problem =
      Quoted(recorded.path) +
      " is not here, so its addresses stay unresolved. Name its folder with --symbols.";
  for (const std::string& path :
       {folder.empty() ? "" : folder + "/" + std::string(FileName(recorded.path)), recorded.path}) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error)) continue;
    binary.session.reset(dwfl_begin(&kCallbacks), dwfl_end);
    Dwfl_Module* module = dwfl_report_elf(binary.session.get(), "", path.c_str(), -1, 0, true);
    dwfl_report_end(binary.session.get(), nullptr, nullptr);
    const unsigned char* id = nullptr;
    GElf_Addr where = 0;
    const int size = module == nullptr ? 0 : dwfl_module_build_id(module, &id, &where);
    if (size > 0 && recorded.build_id == std::string(id, id + size))
      return {binary.session, module, "", {}};
    binary.problem =
        recorded.build_id.empty()
            ? Quoted(recorded.path) +
                  " had no build id, so no file can be trusted to resolve its addresses. Link it "
                  "with --build-id."
            : Quoted(path) +
                  " is not the build that was recorded (its build id differs), so its addresses "
                  "stay unresolved. Name the right one's folder with --symbols.";
  }
  return binary;
}

// Clang writes no address table, so the units may have to be asked in turn.
Dwarf_Die* UnitAt(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = dwfl_module_nextcu(module, nullptr, &bias); unit != nullptr;
       unit = dwfl_module_nextcu(module, unit, &bias)) {
    if (dwarf_haspc(unit, address - bias) > 0) return unit;
  }
  return nullptr;
}

void MoveToCaller(Dwarf_Die* unit, Dwarf_Die* inlined, CodeLocation& location) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0, line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
    return;
  }
  const char* name = dwarf_filesrc(files, file, nullptr, nullptr);
  location.file = name == nullptr ? "" : name;
  location.line = static_cast<std::uint32_t>(line);
}

// The innermost inlined function, but not CUDA's own wrappers around its allocators.
void FindInlined(Dwarf_Die* unit, Dwarf_Addr address, CodeLocation& location) {
  Dwarf_Die* scopes = nullptr;
  if (dwarf_getscopes(unit, address, &scopes) <= 0) return;
  Dwarf_Die innermost = scopes[0];
  std::free(std::exchange(scopes, nullptr));
  const int count = dwarf_getscopes_die(&innermost, &scopes);
  for (int i = 0; i < count; ++i) {
    const char* name =
        dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine ? dwarf_diename(&scopes[i]) : nullptr;
    if (name == nullptr) continue;
    if (!StartsWith(name, "cudaMalloc")) {
      location.function = name;
      break;
    }
    MoveToCaller(unit, &scopes[i], location);
  }
  std::free(scopes);
}

CodeLocation Resolve(Dwfl_Module* module, Dwarf_Addr address) {
  CodeLocation location;
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name =
      dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  if (name != nullptr && offset < symbol.st_size) location.function = Demangle(name);
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = UnitAt(module, address, bias);
  Dwarf_Line* line = unit == nullptr ? nullptr : dwarf_getsrc_die(unit, address - bias);
  const char* file = line == nullptr ? nullptr : dwarf_linesrc(line, nullptr, nullptr);
  int number = 0;
  if (file == nullptr || dwarf_lineno(line, &number) != 0) return location;
  location.file = file;
  location.line = static_cast<std::uint32_t>(number);
  FindInlined(unit, address - bias, location);
  return location;
}

}  // namespace

Resolver MakeResolver(const std::string& folder) {
  auto binaries = std::make_shared<std::map<std::pair<std::string, std::string>, Binary>>();
  return [binaries, folder](const ModuleInfo& module, std::uint64_t address) {
    const auto [entry, added] = binaries->try_emplace({module.path, module.build_id});
    Binary& binary = entry->second;
    if (added) binary = Open(module, folder);
    if (binary.module == nullptr) return CodeLocation{"", "", 0, binary.problem};
    const auto [location, fresh] = binary.known.try_emplace(address - module.bias);
    if (fresh) location->second = Resolve(binary.module, address - module.bias);
    return location->second;
  };
}

}  // namespace gpuprof::impl
