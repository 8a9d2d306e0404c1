// The questions that callbacks put to the driver. Each only reads, and none is asked again once it
// has been answered.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <tuple>

#include "lib/record/cupti/driver.h"

namespace gpuprof::impl {

// A driver function that is looked up beforehand, since dlsym takes the loader's lock.
template <class... Args>
class DriverFunction {
 public:
  DriverFunction(const Driver& driver, const char* name)
      : function_(reinterpret_cast<CUresult (*)(Args...)>(driver.Symbol(name))) {}
  // Whether the driver has it and it succeeded.
  bool operator()(Args... args) const {
    return function_ != nullptr && function_(args...) == CUDA_SUCCESS;
  }

 private:
  CUresult (*function_)(Args...);
};

struct DriverQueries {
  const Driver& driver;
  DriverFunction<CUstreamCaptureMode*> exchange_capture_mode{driver,
                                                             "cuThreadExchangeStreamCaptureMode"};
  DriverFunction<CUstream, CUstreamCaptureStatus*> is_capturing{driver, "cuStreamIsCapturing"};
  DriverFunction<CUstream, unsigned long long*> stream_id{driver, "cuStreamGetId"};
  DriverFunction<CUdevice*> current_device{driver, "cuCtxGetDevice"};
  DriverFunction<int*, CUdevice_attribute, CUdevice> device_attribute{driver,
                                                                      "cuDeviceGetAttribute"};
  DriverFunction<int*, CUfunction, int, std::size_t> blocks_per_sm{
      driver, "cuOccupancyMaxActiveBlocksPerMultiprocessor"};
  DriverFunction<int*, CUfunction_attribute, CUfunction> function_attribute{driver,
                                                                            "cuFuncGetAttribute"};
  DriverFunction<int*, CUfunction_attribute, CUkernel, CUdevice> kernel_attribute{
      driver, "cuKernelGetAttribute"};
  DriverFunction<const char**, CUfunction> function_name{driver, "cuFuncGetName"};
  DriverFunction<const char**, CUkernel> kernel_name{driver, "cuKernelGetName"};
  DriverFunction<CUfunction*, CUkernel> kernel_function{driver, "cuKernelGetFunction"};
  DriverFunction<CUmodule*, CUfunction> function_module{driver, "cuFuncGetModule"};
  DriverFunction<CUdeviceptr*, std::size_t*, CUmodule, const char*> module_variable{
      driver, "cuModuleGetGlobal_v2"};
  DriverFunction<CUgraph, CUgraphNode*, std::size_t*> graph_nodes{driver, "cuGraphGetNodes"};
  DriverFunction<CUgraph, CUgraphNode*, std::size_t*> root_nodes{driver, "cuGraphGetRootNodes"};
  DriverFunction<CUgraphNode, CUgraphNode*, std::size_t*> dependent_nodes{
      driver, "cuGraphNodeGetDependentNodes"};
  DriverFunction<CUgraphNode, int*> node_type{driver, "cuGraphNodeGetType"};
  DriverFunction<CUgraphNode, CUgraph*> child_graph{driver, "cuGraphChildGraphNodeGetGraph"};
  DriverFunction<CUgraphNode, CUDA_KERNEL_NODE_PARAMS*> kernel_node{
      driver, "cuGraphKernelNodeGetParams_v2"};
};

// While it lives, this thread's calls cannot invalidate a capture on another stream.
class RelaxedCaptureMode {
 public:
  explicit RelaxedCaptureMode(const DriverQueries& queries)
      : queries_(queries), exchanged_(queries.exchange_capture_mode(&mode_)) {}
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;
  ~RelaxedCaptureMode() {
    if (exchanged_) std::ignore = queries_.exchange_capture_mode(&mode_);
  }

 private:
  const DriverQueries& queries_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  const bool exchanged_;
};

}  // namespace gpuprof::impl
