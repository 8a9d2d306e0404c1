// One CUDA call of the application's, as CUPTI shows it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tests/standin/state.h"

namespace standin {

// A call's parameters, in the 8-byte words of the struct that CUPTI hands over.
using Parameters = std::array<std::uint64_t, 8>;
inline std::uint64_t Word(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// Takes so many correlation ids, and returns the first.
std::uint32_t TakeCorrelationIds(std::uint32_t count);

// Enters when it is made, and exits when it ends. One that is made inside another shares its
// correlation id, and has callbacks but no record.
class ApiCall {
 public:
  enum Records { kWithRecord, kCallbacksOnly };

  explicit ApiCall(const char* name, const Parameters& parameters = {},
                   Records records = kWithRecord, const char* symbol = nullptr);
  ApiCall(const ApiCall&) = delete;
  ApiCall& operator=(const ApiCall&) = delete;
  ~ApiCall();

  void set_result(int result) { result_ = result; }
  [[nodiscard]] std::uint32_t correlation() const { return callback_.correlationId; }

 private:
  const CallbackId id_;
  const Parameters parameters_;
  const int switched_off_before_ = CallbacksSwitchedOff();
  bool outermost_ = false;
  bool entered_ = false;  // its callback was enabled then
  bool recorded_ = false;
  int result_ = 0;
  std::uint64_t start_ = 0;
  CUpti_CallbackData callback_{};
};

// A driver call inside a runtime call, or on its own if that is null.
class NestedCalls {
 public:
  NestedCalls(const char* runtime, const char* driver, const Parameters& parameters,
              const char* symbol = nullptr);
  void set_result(int result);
  [[nodiscard]] std::uint32_t correlation() const { return driver_->correlation(); }

 private:
  std::optional<ApiCall> runtime_;
  std::optional<ApiCall> driver_;
};

}  // namespace standin
