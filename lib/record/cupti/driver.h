// The CUDA driver, loaded at run time.
#pragma once

#include <gpuprof/status.h>

#include <functional>
#include <string>
#include <vector>

#include "lib/format/schema.h"

namespace gpuprof::impl {

struct DeviceFacts {
  DeviceInfo info;
  bool concurrent_managed = true;  // it takes page faults on managed memory
  bool coherent = false;           // it shares the CPU's page tables, as Grace Hopper does
};

class Driver {
 public:
  // Fails for a missing, stub or too old driver. Does not initialize CUDA.
  static Result<Driver> Load();

  [[nodiscard]] int major_version() const { return version_ / 1000; }
  [[nodiscard]] std::string version() const;
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] void* Symbol(const char* name) const;

  [[nodiscard]] bool Initialized() const;
  [[nodiscard]] Status Initialize() const;
  // Empty until CUDA is initialized.
  [[nodiscard]] std::vector<DeviceFacts> Devices() const;

  // The calling thread's context, or null.
  [[nodiscard]] void* CurrentContext() const;
  // Calls fn() with `also`, unless that is null, and each live primary context current in turn, and
  // returns its first result that is not 0. It leaves the calling thread without a context.
  int InEachContext(void* also, const std::function<int()>& fn) const;

  // "CUDA_ERROR_NO_DEVICE (100)"
  [[nodiscard]] std::string ErrorName(int result) const;
  // "cuInit failed with CUDA_ERROR_NO_DEVICE (100)."
  [[nodiscard]] std::string DescribeFailure(const char* call, int result) const;

  // Calls a driver function by name. Gives CUDA_ERROR_NOT_FOUND if there is none.
  template <class... Args>
  int Call(const char* name, Args... args) const {
    const auto function = reinterpret_cast<int (*)(Args...)>(Symbol(name));
    return function == nullptr ? 500 : function(args...);
  }

 private:
  void* handle_ = nullptr;
  int version_ = 0;
  std::string path_;
};

// What these devices mean for the Unified Memory counters.
std::vector<Gap> UnifiedMemoryLimits(const std::vector<DeviceFacts>& devices);

}  // namespace gpuprof::impl
