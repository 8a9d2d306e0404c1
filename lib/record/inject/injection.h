// Records a program that CUDA loaded libgpuprof.so into. Only the shared library has this.
#pragma once

namespace gpuprof::impl {

// NVTX often starts before CUDA does. If CUDA will load this library too, its ranges are kept.
void OnNvtxStarting();

}  // namespace gpuprof::impl
