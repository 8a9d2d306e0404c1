// Prints the return address of a call that is inlined into main, less the program's load bias.

#include <link.h>

#include <cstdio>

[[gnu::noinline]] void PrintReturnAddress() {
  const auto address = reinterpret_cast<ElfW(Addr)>(__builtin_return_address(0));
  std::printf("%lu", address - _r_debug.r_map->l_addr);
}

#line 100
[[gnu::always_inline]] inline void Inlined() { PrintReturnAddress(); }

#line 200
int main() { Inlined(); }
