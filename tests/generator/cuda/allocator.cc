#include "tests/generator/cuda/allocator.h"

#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "tests/generator/cuda/check.h"

namespace gpuprof::generator {
namespace {

// The memory then lasts as long as its mapping.
void* MapVirtual(std::size_t bytes) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr address = 0;
  CUmemGenericAllocationHandle handle = 0;
  MUST(cuMemAddressReserve(&address, bytes, 0, 0, 0));
  MUST(cuMemCreate(&handle, bytes, &properties, 0));
  MUST(cuMemMap(address, bytes, 0, handle, 0));
  MUST(cuMemSetAccess(address, bytes, &access, 1));
  MUST(cuMemRelease(handle));
  return reinterpret_cast<void*>(address);
}

}  // namespace

void* AllocateMemory(Memory memory, std::size_t bytes, cudaStream_t stream) {
  void* address = nullptr;
  switch (memory) {
    case Memory::kDevice:
      MUST(cudaMalloc(&address, bytes));
      break;
    case Memory::kPinned:
      MUST(cudaMallocHost(&address, bytes));
      break;
    case Memory::kPool:
      MUST(cudaMallocAsync(&address, bytes, stream));
      break;
    case Memory::kHostMapped:
      MUST(cudaHostAlloc(&address, bytes, cudaHostAllocMapped));
      break;
    case Memory::kRegistered:
      address = std::aligned_alloc(4096, bytes);
      MUST(cudaHostRegister(address, bytes, cudaHostRegisterDefault));
      break;
    case Memory::kVirtual:
      return MapVirtual(bytes);
    case Memory::kManaged:
      MUST(cudaMallocManaged(&address, bytes, cudaMemAttachGlobal));
      std::memset(address, 1, bytes);
      break;
  }
  return address;
}

void FreeMemory(Memory memory, void* address, std::size_t bytes, cudaStream_t stream) {
  switch (memory) {
    case Memory::kDevice:
    case Memory::kManaged:
      return MUST(cudaFree(address));
    case Memory::kPinned:
    case Memory::kHostMapped:
      return MUST(cudaFreeHost(address));
    case Memory::kPool:
      return MUST(cudaFreeAsync(address, stream));
    case Memory::kRegistered:
      MUST(cudaHostUnregister(address));
      return std::free(address);
    case Memory::kVirtual:
      MUST(cuMemUnmap(reinterpret_cast<CUdeviceptr>(address), bytes));
      return MUST(cuMemAddressFree(reinterpret_cast<CUdeviceptr>(address), bytes));
  }
}

void RequireFreeMemory() {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  MUST(cudaMemGetInfo(&free_bytes, &total_bytes));
  if (free_bytes < (std::size_t{2} << 30))
    throw std::runtime_error("The GPU has less than 2 GiB free. Lower --jobs.");
}

}  // namespace gpuprof::generator
