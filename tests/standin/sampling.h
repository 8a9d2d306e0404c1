// The stand-in's PM sampling. A device's samples follow one another in real time, from Start on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace standin {

// By the chip's names.
using SampleValues = std::map<std::string, double>;

// The values of the samples from the next Start on, over and over. A metric that one of them lacks
// is NaN. Until this is called, every metric is 0.
void ServeSamples(std::vector<SampleValues> samples);
// The buffers overflow, and every decode says so until sampling is disabled.
void OverflowSamples();
// The next decode that has samples leaves out so many, and says nothing.
void DropSamples(std::size_t count);
// From now on, every decode takes a part of the sample that is under way.
void CutSamples();
// How long each sample takes to decode.
void SetDecodeTime(std::int64_t ns);

// The machine has so many devices, and primary contexts on device 0 alone.
void SetDeviceCount(int count);
void CreateContextOn(std::uint32_t device);
bool BeingSampled(std::size_t device);

// For the stand-in's driver.
int DeviceCount();

}  // namespace standin
