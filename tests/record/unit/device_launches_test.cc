#include "lib/record/sources/facts/device_launches.h"

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

// The least of an ELF file that has symbols: the functions "parent" and `callee`, and a variable.
struct Cubin {
  explicit Cubin(const std::string& callee) {
    std::memcpy(header.e_ident, ELFMAG, SELFMAG);
    header.e_ident[EI_CLASS] = ELFCLASS64;
    header.e_shoff = offsetof(Cubin, sections);
    header.e_shnum = 3;
    sections[1].sh_type = SHT_SYMTAB;
    sections[1].sh_offset = offsetof(Cubin, symbols);
    sections[1].sh_size = sizeof symbols;
    sections[1].sh_link = 2;
    sections[2].sh_type = SHT_STRTAB;
    sections[2].sh_offset = offsetof(Cubin, names);
    sections[2].sh_size = sizeof names;
    Name(0, "parent", STT_FUNC);
    Name(1, "counter", STT_OBJECT);
    Name(2, callee, STT_FUNC);
  }

  void Name(std::uint32_t index, const std::string& name, unsigned char type) {
    name.copy(names[index], sizeof names[index] - 1);
    symbols[index].st_name = index * sizeof names[index];
    symbols[index].st_info = ELF64_ST_INFO(STB_GLOBAL, type);
  }

  // From the heap and of just that size, so that AddressSanitizer sees a read past the end.
  [[nodiscard]] std::vector<char> Bytes(std::size_t size = sizeof(Cubin)) const {
    const char* begin = reinterpret_cast<const char*>(this);
    return {begin, begin + size};
  }

  Elf64_Ehdr header{};
  Elf64_Shdr sections[3]{};
  Elf64_Sym symbols[3]{};
  char names[3][48]{};
};

using Functions = std::vector<std::string>;

Functions MayLaunch(const std::vector<char>& bytes) {
  return FunctionsThatMayLaunch({bytes.data(), bytes.size()});
}

TEST_CASE("FunctionsThatMayLaunch: one launch puts all a module's functions in doubt") {
  const std::string callee = GENERATE(as<std::string>(), "__cudaCDP2LaunchDeviceV2",
                                      "cudaLaunchDevice", "cudaGraphLaunch");
  CAPTURE(callee);
  Cubin cubin(callee);
  SECTION("with few sections") {}
  SECTION("with their count in the first") {
    cubin.header.e_shnum = 0;
    cubin.sections[0].sh_size = 3;
  }
  CHECK(MayLaunch(cubin.Bytes()) == Functions{"parent", callee});
}

TEST_CASE("FunctionsThatMayLaunch: other modules and malformed ones have none") {
  Cubin cubin("cudaLaunchDevice");
  SECTION("no launch") { cubin = Cubin("vprintf"); }
  SECTION("a variable of that name") { cubin.Name(2, "cudaLaunchDevice", STT_OBJECT); }
  SECTION("no ELF file") { cubin.header.e_ident[EI_MAG1] = 'X'; }
  SECTION("32 bits") { cubin.header.e_ident[EI_CLASS] = ELFCLASS32; }
  SECTION("sections past the end") { cubin.header.e_shoff = UINT64_MAX / 2; }
  SECTION("symbols past the end") { cubin.sections[1].sh_offset = UINT64_MAX; }
  SECTION("names in no section") { cubin.sections[1].sh_link = UINT32_MAX; }
  SECTION("a name past the end") { cubin.symbols[2].st_name = UINT32_MAX; }
  SECTION("endless sections without symbols") {
    cubin.header.e_shnum = 0;
    cubin.sections[0].sh_size = UINT64_MAX;
    cubin.sections[1].sh_type = SHT_NULL;
  }
  CHECK(MayLaunch(cubin.Bytes()).empty());
}

TEST_CASE("FunctionsThatMayLaunch: any cut or damaged byte is survived") {
  const std::string callee = "cudaLaunchDevice";
  const Cubin cubin(callee);
  const std::size_t needed = offsetof(Cubin, names) + 2 * sizeof cubin.names[0] + callee.size();
  for (std::size_t at = 0; at < sizeof cubin; ++at) {
    CAPTURE(at);
    CHECK(MayLaunch(cubin.Bytes(at)).empty() == (at < needed));
    std::vector<char> damaged = cubin.Bytes();
    damaged[at] = '\xFF';
    CHECK_NOTHROW(MayLaunch(damaged));
  }
}

}  // namespace
}  // namespace gpuprof::impl
