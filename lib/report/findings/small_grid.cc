// small_grid: a long kernel has too few blocks to give each SM one, and nothing runs beside it.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/report/findings/search.h"

namespace gpuprof::impl {
namespace {

// A shorter kernel has too little work to spread.
constexpr std::int64_t kLongKernelNs = 50000;

// The runs of one kernel with too few blocks.
struct NarrowRuns {
  std::int64_t count = 0, total_ns = 0, saving_ns = 0;
  const Event* longest = nullptr;
  Witnesses witnesses;
};

double BlocksOf(const Shape& kernel) {
  return static_cast<double>(kernel.grid_x) * kernel.grid_y * kernel.grid_z;
}

std::uint32_t SmsOf(const Process& process, const Shape& kernel) {
  const DeviceInfo* device = process.Device(kernel.device);
  return device != nullptr ? device->multiprocessors : 0;
}

// A kernel of one thread waits or signals. NCCL's leave SMs free for others on purpose, and a green
// context has only some of the SMs.
bool IsNarrowOnPurpose(const Model& model, const Event& kernel) {
  const Shape& shape = model.ShapeOf(kernel);
  const bool one_thread = BlocksOf(shape) * shape.block_x * shape.block_y * shape.block_z <= 1;
  return one_thread || shape.green_context != 0 || StartsWith(model.KernelOf(kernel).base, "nccl");
}

// By kernel: whether more blocks are not what it lacks, because it stalled on page faults or shared
// its GPU with another kernel for a good part of its time.
std::vector<bool> ExcusedKernels(const Model& model, const Process& process) {
  std::vector<bool> excused(process.kernels.size());
  for (std::size_t um = 0; um < process.um.size(); ++um) {
    for (const std::uint32_t kernel : process.memory.KernelsOf(um)) excused[kernel] = true;
  }
  std::map<std::uint32_t, const Event*> last_to_end;  // by device
  for (const Event& kernel : process.kernels) {
    if (!kernel.timed()) continue;
    const Event*& other = last_to_end[model.ShapeOf(kernel).device];
    if (other != nullptr) {
      const std::int64_t shared_ns = std::min(other->end, kernel.end) - kernel.start;
      for (const Event* one : {other, &kernel}) {
        if (shared_ns > one->duration() / 4) excused[process.kernels.IndexOf(*one)] = true;
      }
    }
    if (other == nullptr || kernel.end > other->end) other = &kernel;
  }
  return excused;
}

}  // namespace

std::vector<Suspect> FindSmallGrid(const Search& search) {
  const Model& model = search.model;
  const Process& process = search.process;
  std::vector<bool> excused;
  std::map<std::uint32_t, NarrowRuns> by_name;
  search.selection.ForEach(process, Kind::kKernel, [&](const Event& kernel) {
    if (kernel.duration() < kLongKernelNs || search.IsSetUp(kernel)) return;
    const Shape& shape = model.ShapeOf(kernel);
    const double sms = SmsOf(process, shape);
    if (BlocksOf(shape) * 2 >= sms || IsNarrowOnPurpose(model, kernel)) return;
    if (excused.empty()) excused = ExcusedKernels(model, process);
    if (excused[process.kernels.IndexOf(kernel)]) return;

    NarrowRuns& runs = by_name[model.kernel_name_index[kernel.shape]];
    const double idle_share = 1 - BlocksOf(shape) / sms;
    ++runs.count;
    AddTo(runs.total_ns, kernel.duration());
    AddTo(runs.saving_ns,
          static_cast<std::int64_t>(idle_share * static_cast<double>(kernel.duration())));
    if (runs.longest == nullptr || kernel.duration() > runs.longest->duration())
      runs.longest = &kernel;
    runs.witnesses.Add(Kind::kKernel, kernel, kernel.duration());
  });

  std::vector<Suspect> suspects;
  for (const auto& [name, runs] : by_name) {
    // A kernel that is in no loop counts only if it is most of the work.
    if (runs.saving_ns < search.busy_ns() / (runs.count >= kLoopRounds ? 5 : 2)) continue;
    const Shape& shape = model.ShapeOf(*runs.longest);
    const std::uint32_t sms = SmsOf(process, shape);
    suspects.push_back(
        {model.kernel_names[name].full, runs.total_ns, runs.saving_ns,
         absl::StrCat("The ", KernelInWords(model, *runs.longest), " ran ",
                      CountInWords(runs.count, "time"), ", for ", TimeInWords(runs.total_ns),
                      " in all, with ",
                      CountInWords(static_cast<std::int64_t>(BlocksOf(shape)), "block"), " for ",
                      sms, " SMs and no other kernel beside it."),
         absl::StrCat("Split its work over ", sms, " blocks or more."), runs.witnesses});
  }
  return suspects;
}

}  // namespace gpuprof::impl
