#include "lib/format/schema.h"

#include <string_view>

#include "gpuprof.pb.h"

namespace gpuprof::impl {

namespace {

// Compilers spell an enumerator by its name here, and any other value as a cast: "(Kind)11".
template <auto kValue>
constexpr bool IsEnumerator() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  return signature.find("kValue = (") == std::string_view::npos;
}

constexpr bool RowsAreInOrder() {
  std::size_t sources = 0;
  for (const SourceRow& row : kSourceTable) {
    if (IndexOf(row.source) != sources++) return false;
  }
  std::size_t kinds = 0;
  for (const KindRow& row : kKindTable) {
    if (IndexOf(row.kind) != kinds++) return false;
  }
  return true;
}

}  // namespace

static_assert(kSourceCount == format::Source_ARRAYSIZE,
              "each Source in gpuprof.proto needs its row in sources.h, and each row its Source");
static_assert(kKindCount == format::Kind_ARRAYSIZE,
              "each Kind in gpuprof.proto needs its row in sources.h, and each row its Kind");
static_assert(!IsEnumerator<static_cast<Source>(kSourceCount)>(), "a Source lacks its row");
static_assert(!IsEnumerator<static_cast<Kind>(kKindCount)>(), "a Kind lacks its row");
static_assert(RowsAreInOrder(), "rows go in the order of their enumerators");
static_assert(kSourceCount <= 8 * sizeof(Sources));
static_assert(kOriginalSources == 0x1FFFF, "format 1.0 has 17 sources, and will never have more");
static_assert(static_cast<int>(CoverageState::kOff) == format::Gap_State_OFF);
static_assert(static_cast<int>(Gap::Effect::kUnsure) == format::Gap_Effect_UNSURE);

std::string ProducerName() {
  return "gpuprof " + std::to_string(GPUPROF_VERSION_MAJOR) + "." +
         std::to_string(GPUPROF_VERSION_MINOR) + "." + std::to_string(GPUPROF_VERSION_PATCH);
}

void WindowInfo::Add(const Gap& gap) {
  for (Gap& known : gaps) {
    if (known.sources == gap.sources && known.state == gap.state && known.cause == gap.cause) {
      known.records += gap.records;
      return;
    }
  }
  gaps.push_back(gap);
}

}  // namespace gpuprof::impl
