#include <gpuprof/range.h>

#include "lib/base/guard.h"
#include "lib/record/session/runtime.h"

namespace gpuprof {

using impl::Runtime;

std::uint64_t internal::BeginRange(std::string_view name, const std::int64_t* number,
                                   std::uint64_t parent) noexcept {
  impl::RangeSpec range{name, {}};
  range.parent = impl::RangeRouter::ParentNamedBy(parent);
  if (number != nullptr) {
    range.flags = impl::kRangeNumbered;
    range.number = *number;
  }
  std::uint64_t id = 0;
  impl::Quietly([&] { id = Runtime::Get().ranges().Begin(range); });
  return id;
}

void internal::EndRange(std::uint64_t id) noexcept { Runtime::Get().ranges().End(id); }

void internal::DeclareWork(std::uint64_t id, bool flops, double amount) noexcept {
  // An amount that a row cannot hold, NaN among them, declares nothing.
  const bool fits = amount >= 0 && amount < 0x1p64;
  if (!fits) return;
  Runtime::Get().ranges().Declare(id, flops ? impl::kDeclaredFlops : impl::kDeclaredBytes,
                                  static_cast<std::uint64_t>(amount));
}

void NameMemory(const void* ptr, std::size_t bytes, std::string_view label) noexcept {
  if (ptr == nullptr || bytes == 0) return;
  impl::Quietly([&] {
    const impl::Bridge* injected = Runtime::Get().bridges().Injected();
    const impl::Bridge& recorder = injected != nullptr ? *injected : impl::OwnBridge();
    recorder.name_memory(ptr, bytes, label.data(), label.size());
  });
}

}  // namespace gpuprof
