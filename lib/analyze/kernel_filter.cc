#include "lib/analyze/kernel_filter.h"

#include <optional>
#include <string>

#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/format/filter_gap.h"

namespace gpuprof::impl {
namespace {

bool HasAnyOf(std::string_view text, const char* characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

std::optional<std::string_view> FilterOf(const WindowInfo& window, const Gap& gap) {
  const std::string before = std::string(kBeforeFilterGlob) + '"';
  const std::string after = '"' + std::string(kAfterFilterGlob);
  std::string_view quoted = gap.cause;
  if (!StartsWith(quoted, before)) return std::nullopt;
  quoted.remove_prefix(before.size());
  const std::size_t end = quoted.rfind(after);
  if (end == std::string_view::npos) return std::nullopt;
  quoted = quoted.substr(0, end);
  // Format 1.0 has the glob only here, where it is exact unless it was escaped or shortened.
  if (!HasAnyOf(quoted, "\\") && !Contains(quoted, "...")) return quoted;
  const bool same = Quoted(window.kernel_filter) == "\"" + std::string(quoted) + "\"";
  return same ? std::optional<std::string_view>(window.kernel_filter) : std::nullopt;
}

bool Covers(std::string_view filter, std::string_view glob) {
  if (filter == glob) return true;
  // A plain name is a spelling of each kernel that it matches, and the shorter ones follow from it.
  if (!HasAnyOf(glob, "*?\\"))
    return KernelName::Of(glob, StartsWith(glob, "_Z") ? "" : glob).Matches(filter);
  // Only the filter's own stars can stand for the glob's wildcards. A whole signature is matched to
  // the letter, and not as a glob.
  return !HasAnyOf(filter, "?\\") && !HasAnyOf(glob, "(\\") && GlobMatch(filter, glob);
}

}  // namespace

bool IsHarmlessFilterGap(const WindowInfo& window, const Gap& gap, std::string_view glob) {
  const std::optional<std::string_view> filter = FilterOf(window, gap);
  return filter && Covers(*filter, glob);
}

}  // namespace gpuprof::impl
