// The library's version. Valid as C and as C++.
#pragma once

#define GPUPROF_VERSION_MAJOR 1
#define GPUPROF_VERSION_MINOR 3
#define GPUPROF_VERSION_PATCH 0

// Marks the symbols that the library exports.
#define GPUPROF_API __attribute__((visibility("default")))
