#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/range_counters.h"
#include "lib/analyze/stall_reasons.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "lib/report/source_text.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kLinesOfOneKernel = 8;
// A reason gets its advice if it is the first of a line with this share of all the samples.
constexpr double kShareForAdvice = 0.1;

struct LineSamples {
  std::int64_t samples = 0;
  std::map<std::string_view, std::int64_t> by_reason;

  void Add(std::string_view reason, std::int64_t count) {
    AddTo(samples, count);
    AddTo(by_reason[reason], count);
  }
};

using FileAndLine = std::pair<std::string_view, std::uint64_t>;

struct FunctionSamples {
  std::int64_t samples = 0;
  std::map<FileAndLine, LineSamples> lines;
};

// A map's entries, those with the most samples first.
template <class Map>
std::vector<const typename Map::value_type*> MostSampledFirst(const Map& map) {
  std::vector<const typename Map::value_type*> entries;
  entries.reserve(map.size());
  for (const auto& entry : map) entries.push_back(&entry);
  std::stable_sort(entries.begin(), entries.end(), [](const auto* a, const auto* b) {
    return a->second.samples > b->second.samples;
  });
  return entries;
}

class HotLinesWriter {
 public:
  explicit HotLinesWriter(ReportBuilder& report) : report_(report), model_(report.model) {}

  void Write() {
    for (const Process& process : model_.processes) {
      if (Claims(process, Source::kHotLines)) Gather(process);
    }
    const std::optional<std::string>& glob = report_.selection.criteria().kernel;
    for (auto function = functions_.begin(); glob && function != functions_.end();) {
      const bool wanted = selected_kernels_.count(function->first) != 0 ||
                          KernelName::Of(function->first).Matches(*glob);
      function = wanted ? std::next(function) : functions_.erase(function);
    }
    for (const auto& [name, function] : functions_) AddTo(all_samples_, function.samples);
    for (const auto* function : MostSampledFirst(functions_))
      WriteFunction(function->first, function->second);
    WriteNotes();
  }

 private:
  void Gather(const Process& process) {
    for (const MemoryEvent& row : process.Wide(Kind::kStall)) {
      const Shape& shape = model_.ShapeOf(row);
      FunctionSamples& function = functions_[model_.names[shape.name]];
      AddTo(function.samples, row.amount());
      function.lines[{model_.names[shape.domain], row.address}].Add(model_.names[shape.short_name],
                                                                    row.amount());
    }
    std::vector<bool> seen(model_.shapes.size());
    report_.selection.ForEach(process, Kind::kKernel, [&](const Event& kernel) {
      if (!seen[kernel.shape]) selected_kernels_.emplace(model_.NameOf(kernel), &kernel);
      seen[kernel.shape] = true;
    });
    const WindowInfo& window = process.windows.front();
    std::int64_t wall_ns = window.begin_ns;
    AddTo(wall_ns, window.wall_minus_clock_ns);
    recorded_ns_ = std::min(recorded_ns_, wall_ns);
  }

  // A device function that was not inlined has samples of its own, and no record.
  [[nodiscard]] std::string LabelOf(std::string_view function) const {
    const auto kernel = selected_kernels_.find(function);
    if (kernel != selected_kernels_.end()) return report_.KernelLabel(*kernel->second);
    const KernelName name = KernelName::Of(function);
    if (report_.args.names == ReportArgs::Names::kMangled) return name.mangled;
    return report_.args.names == ReportArgs::Names::kBase ? name.base : name.full;
  }

  void WriteFunction(std::string_view name, const FunctionSamples& function) {
    const std::string label = LabelOf(name);
    const auto lines = MostSampledFirst(function.lines);
    LineSamples others;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const auto& [place, line] = *lines[i];
      const bool minor = i >= kLinesOfOneKernel || (i > 0 && line.samples < function.samples / 100);
      if (minor) {
        for (const auto& [reason, samples] : line.by_reason) others.Add(reason, samples);
      } else if (place.first.empty()) {
        WriteRow({label, {}, {}}, function, line);
        if (lines.size() == 1) lineless_.push_back(KernelName::Of(name).base);
      } else {
        const std::optional<std::string> text =
            sources_.Line(std::string(place.first), place.second);
        const std::string where =
            absl::StrCat(std::string(FileName(place.first)), ":", place.second);
        WriteRow({label, where, text ? Cell(*text) : Cell()}, function, line);
      }
    }
    if (others.samples > 0) WriteRow({label, std::string("(other lines)"), {}}, function, others);
  }

  // `place` has the cells Kernel, Line and Source.
  void WriteRow(const Cells& place, const FunctionSamples& function, const LineSamples& line) {
    const auto fewer = [](const auto& a, const auto& b) { return a.second < b.second; };
    const auto& [key, samples] =
        *std::max_element(line.by_reason.begin(), line.by_reason.end(), fewer);
    const StallReason reason = StallReasonOf(key);
    report_.Row({place,
                 {Percent(line.samples, function.samples), std::string(reason.words),
                  Percent(samples, line.samples), line.samples}});
    const bool matters =
        static_cast<double>(line.samples) >= kShareForAdvice * static_cast<double>(all_samples_);
    if (!matters || reason.advice.empty()) return;
    report_.Note(Quoted(reason.words) + " is CUPTI's " + std::string(key) + ". " +
                 std::string(reason.advice));
  }

  void WriteNotes() {
    if (!lineless_.empty()) {
      report_.Note("There is no line table for " + ListNames(lineless_) +
                   ". Compile with -lineinfo to see lines; NVIDIA's libraries have none.");
    }
    std::set<std::string> unsampled;
    for (const auto& [name, kernel] : selected_kernels_) {
      if (functions_.count(name) == 0) unsampled.insert(model_.KernelOf(*kernel).brief);
    }
    if (!unsampled.empty() && report_.Known(Bit(Source::kHotLines))) {
      report_.Note("No sample fell in " + ListNames({unsampled.begin(), unsampled.end()}) +
                   ". A kernel needs some tens of microseconds in all to get any.");
    }
    if (const auto changed = sources_.ChangedSince(recorded_ns_); !changed.empty()) {
      report_.Note("These files were written after the recording, so their lines may have moved: " +
                   ListNames(changed) + ".");
    }
    if (report_.selection.filtered() && !functions_.empty())
      report_.Note("Samples have no times, so of the filters only that of kernels applies.");
  }

  ReportBuilder& report_;
  const Model& model_;
  // Both by mangled name.
  std::map<std::string_view, FunctionSamples> functions_;
  std::map<std::string_view, const Event*> selected_kernels_;
  std::int64_t all_samples_ = 0;
  std::int64_t recorded_ns_ = INT64_MAX;
  SourceText sources_;
  std::vector<std::string> lineless_;
};

}  // namespace

void HotLines(ReportBuilder& report) {
  report.AddKey("Kernel")
      .AddKey("Line")
      .Add("Source", Unit::kText)
      .Add("Share", Unit::kPercent)
      .Add("Main Reason", Unit::kText)
      .Add("Reason's Share", Unit::kPercent)
      .Add("Samples", Unit::kCount);
  HotLinesWriter(report).Write();
}

}  // namespace gpuprof::impl
