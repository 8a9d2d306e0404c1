// Makes it safe to call the Range Profiler in one context.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <functional>

#include "lib/record/cupti/driver.h"
#include "lib/record/sources/facts/cuda_facts.h"

namespace gpuprof::impl {

Status CountersRefusedInCapture();

class IdleContext {
 public:
  // `contexts_destroyed` is that fact, from a time when the context is known to have lived.
  IdleContext(const Driver& driver, CudaFacts& facts, void* context,
              std::uint32_t contexts_destroyed)
      : driver_(driver),
        facts_(facts),
        context_(context),
        contexts_destroyed_(contexts_destroyed) {}

  [[nodiscard]] void* handle() const { return context_; }
  // Ok unless Run would refuse.
  [[nodiscard]] Status Usable() const;
  [[nodiscard]] bool capturing() const { return facts_.open_captures > 0; }

  // Waits for the context's work, and calls `step` with the context current. The profiler's calls
  // would wait too, but they hold up other threads' launches meanwhile, on which that work may
  // depend. They would also invalidate a capture, so none may be open, or begin until this returns.
  Status Run(const std::function<Status()>& step) const;

 private:
  const Driver& driver_;
  CudaFacts& facts_;
  void* const context_;
  const std::uint32_t contexts_destroyed_;
};

}  // namespace gpuprof::impl
