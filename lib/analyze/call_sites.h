// The line of the user's own code that made a call.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Return addresses, innermost first. Empty if the call has none.
using CallStack = std::vector<std::uint64_t>;
CallStack StackOf(const Model& model, const Process& process, const Event& call);

// Resolving a line is slow, so ask only for the records that are shown. Not thread-safe.
class CallSites {
 public:
  CallSites(const Model& model, const Process& process) : model_(model), process_(process) {}

  // Of a call, or of the call behind a record that has its correlation id. For a call that was not
  // sampled, it is the one line that the sampled calls like it came from. Nothing if there is none.
  [[nodiscard]] std::optional<CodeLocation> Of(const Event& record) const;

  // The same in two steps, for many calls. `kernel` is the one that the call launched, or null.
  [[nodiscard]] const CodeLocation* Sampled(const Event& call, const Event* kernel) const;
  [[nodiscard]] const CodeLocation* Inferred(const Event& call, const Event* kernel) const;

 private:
  // Calls are alike if they have one name, and their kernels too. Within one range, they are more.
  struct Likeness {
    std::uint32_t call_name;
    std::uint32_t kernel_name;
    std::uint32_t range_name;  // kNone for any
    bool operator<(const Likeness& other) const {
      return std::tie(call_name, kernel_name, range_name) <
             std::tie(other.call_name, other.kernel_name, other.range_name);
    }
  };
  struct Examples {
    // A call and its kernel for each distinct stack, by the stack's shape.
    std::map<std::uint32_t, std::pair<const Event*, const Event*>> calls;
    std::optional<const CodeLocation*> shared_site;  // once it is known; null if they differ
  };

  // Null for a call that launched none, or a whole graph.
  [[nodiscard]] const Event* KernelOf(const Event& call) const;
  [[nodiscard]] CodeLocation Choose(const CallStack& stack, const Event* kernel) const;
  [[nodiscard]] std::uint32_t KernelNameOf(const Event* kernel) const;
  // The wider one first.
  [[nodiscard]] std::array<Likeness, 2> LikenessesOf(const Event& call, const Event* kernel) const;
  void GatherExamples() const;
  [[nodiscard]] const CodeLocation* SharedSite(const Examples& examples) const;

  const Model& model_;
  const Process& process_;
  // By the stack and the kernel's name.
  mutable std::map<std::pair<CallStack, std::uint32_t>, CodeLocation> chosen_;
  mutable std::optional<std::map<Likeness, Examples>> examples_;
};

}  // namespace gpuprof::impl
