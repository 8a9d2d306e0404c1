// Numbers as the overview's sentences give them.
#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/str_format.h"
#include "lib/base/text.h"

namespace gpuprof::impl {

inline std::string TimeText(std::int64_t ns) { return HumanTime(static_cast<double>(ns)); }

inline std::string CountText(std::int64_t count, const char* noun) {
  return Counted(static_cast<std::uint64_t>(count), noun);
}

// "42%". Only nothing reads as 0%, and only all as 100%.
inline std::string ShareText(std::int64_t part, std::int64_t whole) {
  if (part <= 0 || whole <= 0) return "0%";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (percent < 0.1) return "under 0.1%";
  if (percent > 99.9 && part < whole) return "over 99.9%";
  const bool near_an_end = percent < 9.95 || (percent > 99 && part < whole);
  return absl::StrFormat("%.*f%%", near_an_end ? 1 : 0, percent);
}

}  // namespace gpuprof::impl
