#include "lib/analyze/call_sites.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "lib/analyze/attribution.h"
#include "lib/analyze/call_finder.h"
#include "lib/base/text.h"
#include "lib/symbolize/library_code.h"

namespace gpuprof::impl {
namespace {

// Goes outward through a stack's frames, and keeps the innermost of those that tell the most.
class FramePicker {
 public:
  explicit FramePicker(const KernelName* kernel) : kernel_(kernel) {}

  [[nodiscard]] bool Wants(Author author) const { return !best_ || author > best_author_; }

  void Offer(const CodeLocation& frame, Author module_author) {
    const Author author =
        IsKernelsStub(frame) ? Author::kPlumbing : std::min(module_author, AuthorOf(frame));
    // A template's stub has a wrapper around it, whose name lacks the mangled one.
    if (Contains(frame.function, "__device_stub_")) device_stub_ += frame.function;
    if (!Wants(author)) return;
    best_ = frame;
    best_author_ = author;
  }

  CodeLocation Take() {
    // A lambda's or a template's whole name can fill a screen.
    constexpr std::size_t kLongestWholeName = 72;
    CodeLocation site = best_.value_or(CodeLocation{});
    const std::string name = NameOfFunction(site).qualified;
    if (site.function.size() > kLongestWholeName && !name.empty()) site.function = name;
    return site;
  }

 private:
  // nvcc launches through a host function that has the kernel's name and line. It calls a device
  // stub, whose name holds the kernel's mangled one.
  bool IsKernelsStub(const CodeLocation& frame) {
    if (passed_kernel_) return false;
    const std::string name = NameOfFunction(frame).base;
    const bool in_stubs_name =
        !name.empty() && Contains(device_stub_, absl::StrCat(name.size(), name));
    passed_kernel_ = in_stubs_name || (kernel_ != nullptr && name == kernel_->base);
    return passed_kernel_;
  }

  const KernelName* kernel_;
  std::string device_stub_;
  bool passed_kernel_ = false;
  std::optional<CodeLocation> best_;
  Author best_author_ = Author::kPlumbing;
};

}  // namespace

CallStack StackOf(const Model& model, const Process& process, const Event& call) {
  const Array<MemoryEvent>& sites = process.call_sites;
  const MemoryEvent* row = std::partition_point(
      sites.begin(), sites.end(), [&](const Event& s) { return s.correlation < call.correlation; });
  CallStack stack;
  for (; row != sites.end() && row->correlation == call.correlation; ++row) {
    const std::string& packed = model.NameOf(*row);
    if (packed.size() >= sizeof(std::uint64_t)) {
      stack.resize(packed.size() / sizeof(std::uint64_t));
      std::memcpy(stack.data(), packed.data(), stack.size() * sizeof(std::uint64_t));
      break;
    }
    // Before format 1.2, each frame had a row.
    stack.push_back(row->address);
  }
  return stack;
}

CodeLocation CallSites::Choose(const CallStack& stack, const Event* kernel) const {
  FramePicker picker(kernel == nullptr ? nullptr : &model_.KernelOf(*kernel));
  for (const std::uint64_t return_address : stack) {
    const std::uint64_t in_call = return_address - 1;
    const ModuleInfo* module = process_.ModuleAt(in_call);
    // Code in no module was made at run time, as by a JIT compiler.
    const Author author = module == nullptr ? Author::kLibrary : AuthorOfModule(module->path);
    if (!picker.Wants(author)) continue;
    for (const CodeLocation& frame : model_.FramesAt(process_, in_call))
      picker.Offer(frame, author);
  }
  return picker.Take();
}

const Event* CallSites::KernelOf(const Event& call) const {
  if (!model_.Does(call, kLaunches) || model_.Does(call, kLaunchesGraph)) return nullptr;
  if (model_.ShapeOf(call).result != 0) return nullptr;
  // A kernel starts after its call does, give or take the clocks, and queues are far shorter than
  // this. One that is not found only leaves its line less certain.
  constexpr std::int64_t kClockSlackNs = 100'000;
  constexpr std::ptrdiff_t kLongestQueue = 1 << 14;
  const Array<Event>& kernels = process_.kernels;
  const Event* first = std::partition_point(kernels.begin(), kernels.end(), [&](const Event& k) {
    return k.start < call.start - kClockSlackNs;
  });
  const Event* last = first + std::min(kernels.end() - first, kLongestQueue);
  const Event* found =
      std::find_if(first, last, [&](const Event& k) { return k.correlation == call.correlation; });
  return found == last ? nullptr : found;
}

const CodeLocation* CallSites::Sampled(const Event& call, const Event* kernel) const {
  CallStack stack = StackOf(model_, process_, call);
  if (stack.empty()) return nullptr;
  const auto [entry, added] = chosen_.try_emplace({std::move(stack), KernelNameOf(kernel)});
  if (added) entry->second = Choose(entry->first.first, kernel);
  return entry->second.function.empty() ? nullptr : &entry->second;
}

std::uint32_t CallSites::KernelNameOf(const Event* kernel) const {
  return kernel == nullptr ? kNone : model_.ShapeOf(*kernel).name;
}

std::array<CallSites::Likeness, 2> CallSites::LikenessesOf(const Event& call,
                                                           const Event* kernel) const {
  const Likeness anywhere = {model_.ShapeOf(call).name, KernelNameOf(kernel), kNone};
  Likeness in_range = anywhere;
  const auto& nodes = process_.range_index.nodes();
  const std::uint32_t node =
      nodes.empty() ? kNone : Attributor(model_, process_).Of(Kind::kCall, call).node;
  in_range.range_name = node == kNone ? 0 : model_.ShapeOf(process_.ranges[nodes[node].range]).name;
  return {anywhere, in_range};
}

void CallSites::GatherExamples() const {
  examples_.emplace();
  CallFinder calls(process_.calls);
  for (const MemoryEvent& site : process_.call_sites) {
    const Event* call = calls.Find(site.correlation);
    // A call that failed has a stack for that reason, and stands for no other.
    if (call == nullptr || model_.ShapeOf(*call).result != 0) continue;
    const Event* kernel = KernelOf(*call);
    for (const Likeness& likeness : LikenessesOf(*call, kernel))
      (*examples_)[likeness].calls.try_emplace(site.shape, call, kernel);
  }
}

const CodeLocation* CallSites::SharedSite(const Examples& examples) const {
  const CodeLocation* shared = nullptr;
  for (const auto& [stack, example] : examples.calls) {
    const CodeLocation* site = Sampled(*example.first, example.second);
    if (site == nullptr) return nullptr;
    if (shared != nullptr && site->ToString() != shared->ToString()) return nullptr;
    shared = site;
  }
  return shared;
}

const CodeLocation* CallSites::Inferred(const Event& call, const Event* kernel) const {
  if (process_.call_sites.empty()) return nullptr;
  if (!examples_) GatherExamples();
  for (const Likeness& likeness : LikenessesOf(call, kernel)) {
    const auto found = examples_->find(likeness);
    if (found == examples_->end()) return nullptr;
    Examples& examples = found->second;
    if (!examples.shared_site) examples.shared_site = SharedSite(examples);
    if (*examples.shared_site != nullptr) return *examples.shared_site;
  }
  return nullptr;
}

std::optional<CodeLocation> CallSites::Of(const Event& record) const {
  if (process_.call_sites.empty()) return std::nullopt;
  const Event* call = CallFinder(process_.calls).Find(record.correlation);
  if (call == nullptr) return std::nullopt;
  const Event* kernel = KernelOf(*call);
  const CodeLocation* site = Sampled(*call, kernel);
  if (site == nullptr) site = Inferred(*call, kernel);
  if (site == nullptr || IsOffsetInLibrary(*site)) return std::nullopt;
  return *site;
}

}  // namespace gpuprof::impl
