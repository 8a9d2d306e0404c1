// The rows of the two tables that say what the others lack: ranks and coverage.
#pragma once

#include <gpuprof/coverage.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "lib/analyze/selection.h"
#include "lib/convert/record_fields.h"

namespace gpuprof::impl {

// Whom a row speaks of. A missing rank has no pid, and the trace as a whole has no rank either.
struct RowOwner {
  std::string_view host;
  std::optional<std::uint32_t> pid;
  std::optional<int> rank;
};

struct RankRow {
  RowOwner owner;
  std::optional<std::int64_t> job_size{};
  CoverageState state = CoverageState::kUnavailable;  // of its kernels, copies and memsets
  std::string reason{};
  std::optional<std::int64_t> start_ns{};  // of its first window
  std::optional<std::int64_t> end_ns{};    // of its last, if that was closed
  bool driver_only = false;                // as a launcher or a compile worker is
};

struct CoverageRow {
  RowOwner owner;
  SourceCoverage source;
};

// One for each process and each missing rank, and one for damage that none of those shows.
void ForEachRankRow(const Selection& selection, absl::FunctionRef<void(const RankRow&)> take);
// Likewise, for each source.
void ForEachCoverageRow(const Selection& selection,
                        absl::FunctionRef<void(const CoverageRow&)> take);

bool CoverageHasRowsOfWholeTrace(const Model& model);

// The causes of the gaps that belong to no one process, such as damage. Empty if there are none.
std::string GapsOfWholeTrace(const Model& model, Sources sources);

template <class Out>
void ListFields(const RowOwner& owner, Out& out) {
  out.Name("host", owner.host);
  out.Add("pid", owner.pid);
  out.Add("rank", owner.rank);
}

template <class Out>
void ListFields(const RankRow& row, Out& out) {
  ListFields(row.owner, out);
  out.Add("job_size", row.job_size);
  out.Name("state", NameOf(row.state));
  out.Text("reason", row.reason);
  out.Add("start_ns", row.start_ns);
  out.Add("end_ns", row.end_ns);
  out.Add("driver_only", row.driver_only);
}

template <class Out>
void ListFields(const CoverageRow& row, Out& out) {
  ListFields(row.owner, out);
  ListFields(row.source, out);
}

}  // namespace gpuprof::impl
