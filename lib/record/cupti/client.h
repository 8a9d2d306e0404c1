// The process's one subscription to CUPTI, which the producers share.
#pragma once

#include <gpuprof/status.h>

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/format/schema.h"
#include "lib/record/cupti/driver.h"
#include "lib/record/cupti/library.h"
#include "lib/record/host/clock.h"

namespace gpuprof::impl {

// Hears of the process's CUDA calls and resources.
class CuptiListener {
 public:
  virtual ~CuptiListener() = default;
  // On the control thread, for each new subscription. A failure undoes the subscription.
  virtual Status OnAttach() = 0;
  // On the calling thread, which may be one of gpuprof's.
  virtual void OnCall(CallType /*type*/, CUpti_CallbackId /*id*/,
                      const CUpti_CallbackData& /*call*/) noexcept {}
  // On the application's threads only.
  virtual void OnResource(CUpti_CallbackId /*id*/,
                          const CUpti_ResourceData& /*resource*/) noexcept {}
};

// Any method may block for as long as CUPTI does. All but those marked belong to the control
// thread.
class CuptiClient {
 public:
  explicit CuptiClient(Clock& clock) : clock_(clock) {}

  // Before the first Attach. Only one listener gets calls, which are many.
  void Listen(CuptiListener& listener) { listeners_.push_back(&listener); }
  void ListenToCalls(CuptiListener& listener) {
    Listen(listener);
    call_listener_ = &listener;
  }

  // Loads the driver and CUPTI, and subscribes, unless it has already. It does not initialize CUDA.
  // It waits for every kernel that is running, and holds up launches meanwhile.
  Status Attach(const std::string& cupti_path);
  // Gives CUPTI up, which waits in the same way.
  Status Finalize();
  [[nodiscard]] bool attached() const { return subscriber_ != nullptr; }
  // Any thread. Once this fails, CUPTI has shut itself down, and any call would attach it again.
  [[nodiscard]] Status Health() const;
  // CUPTI's callbacks do nothing in a forked child.
  void OnForkInChild() { forked_ = true; }
  [[nodiscard]] bool forked() const { return forked_.load(std::memory_order_relaxed); }

  [[nodiscard]] Status EnableCallback(CallType type, CUpti_CallbackId id) const;
  [[nodiscard]] Status EnableResourceCallback(CUpti_CallbackId id) const;

  // Any thread, once Attach has loaded them.
  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] const CuptiLibrary& library() const { return library_; }
  // Adds the libraries' versions and paths, if they are loaded.
  void Describe(ProcessInfo& process) const;

 private:
  Status Load(const std::string& cupti_path);
  Status Subscribe();
  Status Configure();
  [[nodiscard]] CUptiResult SetFlag(int attribute, bool on) const;
  void Unsubscribe();
  void FinalizeHere();
  void OnFatalError(const void* data);
  static void CUPTIAPI OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                  const void* data);

  Clock& clock_;
  std::vector<CuptiListener*> listeners_;
  CuptiListener* call_listener_ = nullptr;
  bool loaded_ = false;
  Driver driver_;
  CuptiLibrary library_;
  std::string own_name_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::optional<CUptiResult> finalized_;
  std::atomic<bool> forked_{false};

  mutable Mutex mutex_;
  Status health_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
