#include "lib/base/cuda_results.h"

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

enum CudaError : std::uint32_t {
  kShuttingDown = 4,
  kNotReady = 600,
  kPeerAccessAlreadyEnabled = 704,
  kHostMemoryAlreadyRegistered = 712,
};

}  // namespace

bool ErrorIsAnAnswer(std::string_view call) {
  // These fetch something that the program goes on to use.
  if (Contains(call, "IpcGet") || Contains(call, "GetSymbol")) return false;
  return Contains(call, "Get") || Contains(call, "Query") || Contains(call, "Occupancy") ||
         Contains(call, "CanAccess") || Contains(call, "IsCapturing") ||
         Contains(call, "LastError");
}

bool IsFailure(std::string_view call, std::uint32_t result) {
  if (result == 0) return false;
  if (Contains(call, "LastError")) return false;  // it repeats another call's result
  if (EndsContext(result)) return true;
  const bool expected = result == kNotReady || result == kShuttingDown ||
                        result == kPeerAccessAlreadyEnabled ||
                        result == kHostMemoryAlreadyRegistered;
  return !expected && !ErrorIsAnAnswer(call);
}

}  // namespace gpuprof::impl
