#include "tests/generator/work.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace gpuprof::generator {
namespace {

const char* NameOf(Way way) {
  return std::array{"chevrons",     "runtime",         "extended", "cluster", "cooperative",
                    "driver",       "driver-extended", "refused",  "async",   "blocking",
                    "driver-async", "pitched",         "batch"}
      .at(static_cast<std::size_t>(way));
}

}  // namespace

std::string NameOf(Kernel kernel) {
  if (kernel >= kFirstModuleKernel) return absl::StrCat("jit_", kernel - kFirstModuleKernel);
  return std::array{"plain", "templated", "heavy", "memcpy_to_cache", "memset2d", "steer",
                    "touch", "parent",    "child", "relay",           "relayed"}
      .at(kernel);
}

const char* NameOf(Direction direction) {
  return std::array{"", "to-device", "to-host", "on-device", "on-host", "to-peer"}.at(
      static_cast<std::size_t>(direction));
}

bool IsFlat(const std::vector<Work>& nodes) {
  return std::none_of(nodes.begin(), nodes.end(), [](const Work& node) {
    return node.kind == Work::kChild || node.kind == Work::kIf || node.kind == Work::kWhile;
  });
}

std::string TextOf(const Work& work) {
  const std::string times = work.times == 1 ? "" : absl::StrCat(" x", work.times);
  switch (work.kind) {
    case Work::kKernel:
      return absl::StrCat(NameOf(work.kernel), "(", NameOf(work.way), ", block ", work.block,
                          work.shared_bytes > 0 ? absl::StrCat(", shared ", work.shared_bytes) : "",
                          work.spin_us > 0 ? absl::StrCat(", ", work.spin_us, " us") : "", ")",
                          times);
    case Work::kCopy:
    case Work::kMemset:
      return absl::StrCat(work.kind == Work::kCopy ? "copy(" : "memset(", NameOf(work.way), ", ",
                          NameOf(work.direction), work.pageable ? ", pageable, " : ", ", work.bytes,
                          " B)", times);
    case Work::kHostFunction:
      return "host function";
    case Work::kChild:
      return "child " + TextOf(work.body);
    case Work::kIf:
      return (work.times > 0 ? "if (true) " : "if (false) ") + TextOf(work.body);
    case Work::kWhile:
      return absl::StrCat("loop (", work.times, ") ", TextOf(work.body));
    case Work::kScratchMemory:
      return absl::StrCat("allocate and free(", work.bytes, " B)");
  }
  return "";
}

std::string TextOf(const std::vector<Work>& nodes) {
  std::string text;
  for (const Work& node : nodes) absl::StrAppend(&text, text.empty() ? "" : "; ", TextOf(node));
  return "{" + text + "}";
}

}  // namespace gpuprof::generator
