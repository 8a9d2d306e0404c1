// The viewers' tracks for the GPU metrics.
#pragma once

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "lib/convert/tracks.h"

namespace gpuprof::impl {

// Gives the track of that name under a device, which it makes if need be.
using DeviceTrack = absl::FunctionRef<const Track&(std::uint32_t device, const std::string& name,
                                                   Track::Type type)>;

// A counter track for each metric of each device. Times count from `zero_ns`.
void WalkMetricTracks(const Selection& selection, const Process& process, std::int64_t zero_ns,
                      DeviceTrack track_of, TrackSink& sink);

}  // namespace gpuprof::impl
