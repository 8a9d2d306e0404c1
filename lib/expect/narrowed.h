// Applies the range flags of `gpuprof check` to an expectation.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/metric.h>

namespace gpuprof::impl {

// As if each of its selections also had the filter's In, During, Skip and Count. Those
// inside OverlapWith stay whole, since work from another range hides a copy just as well.
Expectation Narrowed(const Expectation& expectation, const Filter& filter);

}  // namespace gpuprof::impl
