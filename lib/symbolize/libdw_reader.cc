#include "lib/symbolize/line_reader.h"

#if __has_include(<elfutils/libdwfl.h>)

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "lib/base/names.h"

namespace gpuprof::impl {
namespace {

// clang-format off
#define GPUPROF_LIBDW_CALLS(CALL) \
  CALL(dwfl_begin) CALL(dwfl_end) CALL(dwfl_report_elf) CALL(dwfl_report_end) \
  CALL(dwfl_offline_section_address) CALL(dwfl_module_addrinfo) CALL(dwfl_module_addrdie) \
  CALL(dwfl_module_nextcu) CALL(dwarf_haspc) CALL(dwarf_attr_integrate) CALL(dwarf_formudata) \
  CALL(dwarf_formstring) CALL(dwarf_getsrcfiles) CALL(dwarf_filesrc) CALL(dwarf_getscopes) \
  CALL(dwarf_getscopes_die) CALL(dwarf_tag) CALL(dwarf_getsrc_die) CALL(dwarf_linesrc) \
  CALL(dwarf_lineno)
// clang-format on

struct Libdw {
  // NOLINTNEXTLINE(bugprone-macro-parentheses): it is the member's name
#define GPUPROF_DECLARE(name) decltype(&::name) name = nullptr;
  GPUPROF_LIBDW_CALLS(GPUPROF_DECLARE)
#undef GPUPROF_DECLARE
  Dwfl_Callbacks callbacks{};
};

std::optional<Libdw> LoadLibdw() {
  void* library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  Libdw dw;
#define GPUPROF_FIND(name)                                              \
  dw.name = reinterpret_cast<decltype(dw.name)>(dlsym(library, #name)); \
  if (dw.name == nullptr) return std::nullopt;
  GPUPROF_LIBDW_CALLS(GPUPROF_FIND)
#undef GPUPROF_FIND
  // libdw's own search for debug files may ask the network.
  dw.callbacks.find_debuginfo = [](auto...) { return -1; };
  dw.callbacks.section_address = dw.dwfl_offline_section_address;
  return dw;
}

class DwarfFile {
 public:
  DwarfFile(const Libdw& dw, const std::string& path)
      : dw_(dw), session_(dw.dwfl_begin(&dw.callbacks), dw.dwfl_end) {
    if (session_ == nullptr) return;
    module_ = dw.dwfl_report_elf(session_.get(), "", path.c_str(), -1, 0, true);
    dw.dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  [[nodiscard]] bool ok() const { return module_ != nullptr; }

  std::optional<InlinedFrames> operator()(std::uint64_t address) const {
    InlinedFrames frames(1);
    Dwarf_Addr bias = 0;
    Dwarf_Die* unit = UnitAt(address, bias);
    Dwarf_Line* line = unit == nullptr ? nullptr : dw_.dwarf_getsrc_die(unit, address - bias);
    const char* file = line == nullptr ? nullptr : dw_.dwarf_linesrc(line, nullptr, nullptr);
    int number = 0;
    if (file != nullptr && dw_.dwarf_lineno(line, &number) == 0) {
      frames[0].file = file;
      frames[0].line = static_cast<std::uint32_t>(number);
      AddInliners(unit, address - bias, frames);
    }
    frames.back().function = SymbolAt(address);
    return frames;
  }

 private:
  [[nodiscard]] std::string SymbolAt(Dwarf_Addr address) const {
    GElf_Off offset = 0;
    GElf_Sym symbol{};
    const char* name =
        dw_.dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr);
    return name != nullptr && offset < symbol.st_size ? Demangle(name) : "";
  }

  // Clang writes no address table, so the units may have to be asked in turn.
  Dwarf_Die* UnitAt(Dwarf_Addr address, Dwarf_Addr& bias) const {
    Dwarf_Die* unit = dw_.dwfl_module_addrdie(module_, address, &bias);
    if (unit != nullptr && dw_.dwarf_haspc(unit, address - bias) > 0) return unit;
    for (unit = dw_.dwfl_module_nextcu(module_, nullptr, &bias); unit != nullptr;
         unit = dw_.dwfl_module_nextcu(module_, unit, &bias)) {
      if (dw_.dwarf_haspc(unit, address - bias) > 0) return unit;
    }
    return nullptr;
  }

  std::string NameOf(Dwarf_Die* function) const {
    for (const unsigned which : {DW_AT_linkage_name, DW_AT_name}) {
      Dwarf_Attribute attribute;
      const char* name =
          dw_.dwarf_formstring(dw_.dwarf_attr_integrate(function, which, &attribute));
      if (name != nullptr) return Demangle(name);
    }
    return "";
  }

  CodeLocation CallerOf(Dwarf_Die* unit, Dwarf_Die* inlined) const {
    const auto read = [&](unsigned which, Dwarf_Word& value) {
      Dwarf_Attribute attribute;
      return dw_.dwarf_formudata(dw_.dwarf_attr_integrate(inlined, which, &attribute), &value) == 0;
    };
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    Dwarf_Files* files = nullptr;
    if (!read(DW_AT_call_file, file) || !read(DW_AT_call_line, line)) return {};
    if (dw_.dwarf_getsrcfiles(unit, &files, nullptr) != 0) return {};
    const char* name = dw_.dwarf_filesrc(files, file, nullptr, nullptr);
    return {"", name == nullptr ? "" : name, static_cast<std::uint32_t>(line), ""};
  }

  // Names the last frame, if it was inlined, and adds the one that it was inlined into, and so on.
  void AddInliners(Dwarf_Die* unit, Dwarf_Addr address, InlinedFrames& frames) const {
    Dwarf_Die* scopes = nullptr;
    if (dw_.dwarf_getscopes(unit, address, &scopes) <= 0) return;
    Dwarf_Die innermost = scopes[0];
    std::free(std::exchange(scopes, nullptr));
    const int count = dw_.dwarf_getscopes_die(&innermost, &scopes);
    const std::unique_ptr<Dwarf_Die, void (*)(void*)> owner(scopes, std::free);
    for (int i = 0; i < count && dw_.dwarf_tag(&scopes[i]) != DW_TAG_subprogram; ++i) {
      if (dw_.dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine) continue;
      frames.back().function = NameOf(&scopes[i]);
      frames.push_back(CallerOf(unit, &scopes[i]));
    }
  }

  const Libdw& dw_;
  std::shared_ptr<Dwfl> session_;
  Dwfl_Module* module_ = nullptr;
};

}  // namespace

LineReader LibdwReader(const std::string& path) {
  static const std::optional<Libdw> libdw = LoadLibdw();
  if (!libdw) return {};
  const DwarfFile file(*libdw, path);
  return file.ok() ? LineReader(file) : LineReader();
}

}  // namespace gpuprof::impl

#else

gpuprof::impl::LineReader gpuprof::impl::LibdwReader(const std::string& /*path*/) { return {}; }

#endif
