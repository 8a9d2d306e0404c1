// Applies the range flags of `gpuprof check` to an expectation.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/metric.h>

namespace gpuprof::impl {

// As if each of its selections also had the filter's In, During, Skip and Count.
Expectation Narrowed(const Expectation& expectation, const Filter& filter);

}  // namespace gpuprof::impl
