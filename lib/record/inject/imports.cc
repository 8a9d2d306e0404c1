#include "lib/record/inject/imports.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lib/format/modules.h"

namespace gpuprof::impl {
namespace {

// The relocations that fill a slot with a function's address.
bool FillsImportSlot(const Elf64_Rela& relocation) {
  [[maybe_unused]] const auto type = ELF64_R_TYPE(relocation.r_info);
#if defined(__x86_64__)
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
  return false;
#endif
}

struct Redirection {
  std::initializer_list<std::string_view> names;
  void* replacement = nullptr;
  std::uint64_t generation = 0;  // of the modules that the loader is known to be done with
};

class LoadedModule {
 public:
  explicit LoadedModule(const dl_phdr_info& loaded) : loaded_(loaded) {}

  [[nodiscard]] bool Holds(std::uintptr_t address) const {
    return SegmentAt(PT_LOAD, address) != nullptr;
  }

  void Redirect(const Redirection& redirection) const {
    const auto* symbols = Table<Elf64_Sym>(DT_SYMTAB);
    const auto* texts = Table<char>(DT_STRTAB);
    if (symbols == nullptr || texts == nullptr) return;
    const auto search = [&](const Elf64_Rela* table, std::uint64_t first, std::uint64_t bytes) {
      for (std::uint64_t i = first; table != nullptr && i < bytes / sizeof *table; ++i) {
        if (!FillsImportSlot(table[i])) continue;
        const Elf64_Sym& symbol = symbols[ELF64_R_SYM(table[i].r_info)];
        if (symbol.st_shndx != SHN_UNDEF) continue;
        const auto& names = redirection.names;
        if (std::find(names.begin(), names.end(), texts + symbol.st_name) == names.end()) continue;
        Write(loaded_.dlpi_addr + table[i].r_offset, redirection.replacement);
      }
    };
    search(Table<Elf64_Rela>(DT_JMPREL), 0, Entry(DT_PLTRELSZ));
    // The first ones name no symbol, and a large library has millions of those.
    search(Table<Elf64_Rela>(DT_RELA), Entry(DT_RELACOUNT), Entry(DT_RELASZ));
  }

 private:
  [[nodiscard]] const Elf64_Phdr* SegmentAt(std::uint32_t type, std::uintptr_t address) const {
    for (int i = 0; i < loaded_.dlpi_phnum; ++i) {
      const Elf64_Phdr& segment = loaded_.dlpi_phdr[i];
      const std::uintptr_t offset = address - loaded_.dlpi_addr - segment.p_vaddr;
      if (segment.p_type == type && offset < segment.p_memsz) return &segment;
    }
    return nullptr;
  }

  // 0 if its dynamic section has none.
  [[nodiscard]] std::uint64_t Entry(std::int64_t tag) const {
    for (int i = 0; i < loaded_.dlpi_phnum; ++i) {
      if (loaded_.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
      const std::uintptr_t section = loaded_.dlpi_addr + loaded_.dlpi_phdr[i].p_vaddr;
      for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(section); entry->d_tag != DT_NULL;
           ++entry) {
        if (entry->d_tag == tag) return entry->d_un.d_val;
      }
    }
    return 0;
  }

  // The loader has added the module's bias to these addresses, unless the section is read-only.
  template <class T>
  [[nodiscard]] const T* Table(std::int64_t tag) const {
    const std::uintptr_t entry = Entry(tag);
    if (entry == 0) return nullptr;
    const std::uintptr_t address = Holds(entry) ? entry : loaded_.dlpi_addr + entry;
    return Holds(address) ? reinterpret_cast<const T*>(address) : nullptr;
  }

  // After relocating, the loader protects the pages that the RELRO segment fills to their end.
  [[nodiscard]] bool MadeReadOnly(std::uintptr_t slot, std::uintptr_t page_end) const {
    const Elf64_Phdr* relro = SegmentAt(PT_GNU_RELRO, slot);
    return relro != nullptr && page_end <= loaded_.dlpi_addr + relro->p_vaddr + relro->p_memsz;
  }

  void Write(std::uintptr_t slot, void* function) const {
    const Elf64_Phdr* segment = SegmentAt(PT_LOAD, slot);
    if (segment == nullptr || segment->p_flags != (PF_R | PF_W)) return;
    const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    const std::uintptr_t page_begin = slot - slot % page_bytes;
    void* page = reinterpret_cast<void*>(page_begin);
    // Even if it should be writable already, since a store that faults would end the program.
    if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
    __atomic_store_n(reinterpret_cast<void**>(slot), function, __ATOMIC_RELEASE);
    if (MadeReadOnly(slot, page_begin + page_bytes)) mprotect(page, page_bytes, PROT_READ);
  }

  const dl_phdr_info& loaded_;
};

// Returns 1, which ends the walk, if the modules are no longer those of the redirection.
int RedirectInModule(dl_phdr_info* loaded, std::size_t /*size*/, void* argument) {
  const auto& redirection = *static_cast<const Redirection*>(argument);
  if (loaded->dlpi_adds + loaded->dlpi_subs != redirection.generation) return 1;
  const LoadedModule module(*loaded);
  if (!module.Holds(reinterpret_cast<std::uintptr_t>(redirection.replacement)))
    module.Redirect(redirection);
  return 0;
}

}  // namespace

void RedirectImports(std::initializer_list<std::string_view> names, void* replacement) {
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Redirection redirection{names, replacement, ModuleGeneration()};
    // A module is listed before it is relocated. dladdr waits for any dlopen that is under way.
    Dl_info ignored{};
    dladdr(replacement, &ignored);
    if (dl_iterate_phdr(RedirectInModule, &redirection) == 0) return;
  }
}

}  // namespace gpuprof::impl
