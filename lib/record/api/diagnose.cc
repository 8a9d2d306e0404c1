#include <dlfcn.h>
#include <gpuprof/doctor.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "lib/base/environment.h"
#include "lib/base/mutex.h"
#include "lib/base/text.h"
#include "lib/format/modules.h"
#include "lib/record/cupti/driver.h"
#include "lib/record/cupti/library.h"
#include "lib/record/cupti/other_profilers.h"
#include "lib/record/cupti/search.h"
#include "lib/record/host/worker.h"
#include "lib/record/session/config.h"

namespace gpuprof {
namespace impl {
namespace {

// Filled on a thread that may be abandoned.
class Examination {
 public:
  void Run(const Result<Config>& config) {
    if (!config.ok()) Add({"options", "recording cannot start", config.status()}, true);
    const Result<Driver> driver = Driver::Load();
    Add({"driver",
         driver.ok() ? "for CUDA " + driver->version() + ", " + Printable(driver->path()) : "none",
         driver.status()},
        true);
    ListCupti(driver, config->settings.cupti_path);
    ListPlatform();
    if (driver.ok()) ListDevices(*driver);
    ListOtherProfilers();
    done_.Open();
  }

  Diagnosis Await(Deadline deadline) {
    if (!done_.WaitUntil(deadline)) {
      Add({"driver",
           "stuck",
           {StatusCode::kDeadlineExceeded, "The driver or CUPTI did not answer by the deadline.",
            "Check that nvidia-smi answers."}},
          true);
    }
    const MutexLock lock(mutex_);
    return diagnosis_;
  }

 private:
  void Add(Diagnosis::Item item, bool stops_tracing = false) {
    const MutexLock lock(mutex_);
    if (stops_tracing && diagnosis_.status.ok()) diagnosis_.status = item.status;
    diagnosis_.items.push_back(std::move(item));
  }

  void ListCupti(const Result<Driver>& driver, const std::string& path) {
    for (const CuptiFile& file : FindCupti()) {
      Add({"cupti found", Printable(file.path) + (file.mapped ? " (already loaded)" : ""), {}});
    }
    if (!driver.ok()) return Add({"cupti chosen", "none, since there is no driver", {}});
    const Result<CuptiLibrary> chosen = CuptiLibrary::Load(*driver, path);
    Add({"cupti chosen",
         chosen.ok() ? chosen->VersionText() + ", " + Printable(chosen->path) : "none",
         chosen.status()},
        true);
  }

  void ListPlatform() {
    utsname system{};
    uname(&system);
    const bool wsl = Contains(system.release, "microsoft") || access("/dev/dxg", F_OK) == 0;
    Add({"platform",
         std::string(system.machine) + " Linux " + Printable(system.release) +
             (wsl ? ", under WSL2" : ", not WSL2"),
         {}});

    std::string permissions = geteuid() == 0 ? "root" : "not root, which tracing does not need";
    std::ifstream parameters("/proc/driver/nvidia/params");
    for (std::string line; std::getline(parameters, line);) {
      if (line == "RmProfilingAdminOnly: 1") permissions += "; the hardware counters need root";
    }
    Status access_status;
    for (const char* node : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) {
      if (access(node, F_OK) != 0 || access(node, R_OK | W_OK) == 0) continue;
      access_status = {StatusCode::kUnsupported,
                       std::string("This user may not open ") + node + ".",
                       "Join the group that owns it, usually video."};
    }
    Add({"permissions", permissions, access_status}, true);
  }

  // NVML is the one interface that tells of vGPUs.
  static std::string Virtualization() {
    void* nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    const auto call = [&](const char* name, auto... args) {
      const auto function = reinterpret_cast<int (*)(decltype(args)...)>(
          nvml == nullptr ? nullptr : dlsym(nvml, name));
      return function != nullptr && function(args...) == 0;
    };
    if (!call("nvmlInit_v2")) return "unknown: NVML is not available";
    void* device = nullptr;
    int mode = -1;
    if (call("nvmlDeviceGetHandleByIndex_v2", 0U, &device))
      call("nvmlDeviceGetVirtualizationMode", device, &mode);
    call("nvmlShutdown");
    if (mode < 0) return "unknown: NVML does not say";
    if (mode == 2) return "a vGPU: its host must allow profiling and Unified Memory";
    return mode == 1 ? "a whole GPU passed to a virtual machine, not a vGPU" : "not a vGPU";
  }

  void ListDevices(const Driver& driver) {
    if (Status initialized = driver.Initialize(); !initialized.ok())
      return Add({"devices", "none", initialized}, true);
    for (const DeviceFacts& device : driver.Devices()) {
      const DeviceInfo& info = device.info;
      const std::vector<Gap> limits = UnifiedMemoryLimits({device});
      Add({"device " + std::to_string(info.id),
           Printable(info.name) + ", compute " + std::to_string(info.compute_major) + "." +
               std::to_string(info.compute_minor) + ", " +
               HumanBytes(static_cast<double>(info.memory_bytes)) +
               (Contains(info.name, "MIG") ? ", a MIG instance" : ", not MIG") +
               (device.coherent ? ", coherent memory" : ", separate memory"),
           limits.empty() ? Status()
                          : Status(StatusCode::kUnsupported, limits[0].cause, limits[0].remedy)});
    }
    Add({"virtualization", Virtualization(), {}});
  }

  void ListOtherProfilers() {
    const std::string other = FindOtherProfiler();
    const std::string injected = Env(kCudaInjectionVariable);
    if (other.empty()) {
      return Add({"other profilers",
                  injected.empty() ? "none" : "CUDA is told to load " + Printable(injected),
                  {}});
    }
    Add({"other profilers",
         Printable(other),
         {StatusCode::kBusy, "Another profiler holds CUPTI: " + Printable(other) + ".",
          "Run without it: CUPTI serves one tool at a time."}},
        true);
  }

  Latch done_;
  Mutex mutex_;
  Diagnosis diagnosis_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace
}  // namespace impl

Diagnosis Diagnose(const Options& options) {
  return impl::Guarded(
      [&] {
        const Result<impl::Config> config = impl::ReadConfig(options);
        auto examination = std::make_shared<impl::Examination>();
        impl::PinModule(reinterpret_cast<const void*>(&impl::Spawn));
        impl::Spawn("gpuprof-doctor", [examination, config] { examination->Run(config); });
        return examination->Await(impl::After(config->deadline + std::chrono::seconds(14)));
      },
      [](Status failure) {
        return Diagnosis{{}, std::move(failure)};
      });
}

std::ostream& operator<<(std::ostream& out, const Diagnosis& diagnosis) {
  constexpr std::size_t kTopicWidth = 17;
  constexpr std::size_t kWidth = 100;
  const std::string indent(kTopicWidth, ' ');
  for (const Diagnosis::Item& item : diagnosis.items) {
    std::string topic = item.topic;
    topic.resize(std::max(kTopicWidth, topic.size() + 1), ' ');
    out << impl::Wrap(item.detail, kWidth, topic, indent);
    if (item.status.ok()) continue;
    out << impl::Wrap(item.status.cause(), kWidth, indent + "Problem: ", indent);
    if (!item.status.remedy().empty())
      out << impl::Wrap(item.status.remedy(), kWidth, indent + "Next: ", indent);
  }
  return out;
}

}  // namespace gpuprof
