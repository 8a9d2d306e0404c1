// Reads one expectation from one line.
#pragma once

#include <gpuprof/metric.h>
#include <gpuprof/status.h>

#include <optional>
#include <string_view>

namespace gpuprof::impl {

// Nothing for a blank line or a comment. An error begins "column: ".
Result<std::optional<internal::Claim>> ParseClaim(std::string_view line);

}  // namespace gpuprof::impl
