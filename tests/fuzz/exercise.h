// Puts whatever a fuzzer got past the reader through every report, expectation and view.
#pragma once

#include <gpuprof/gpuprof.h>

#include <cstdlib>
#include <sstream>

#include "lib/convert/json_lines.h"
#include "lib/convert/tracks.h"
#include "lib/report/catalog.h"
#include "lib/report/timeline/views.h"

namespace gpuprof::testing {

inline void Exercise(const Trace& trace) {
  using namespace expect;
  const auto inert = [](const std::string& text) {
    if (text.find('\x1B') != std::string::npos) std::abort();
  };
  inert(Render(Summary(trace)));
  for (const impl::ReportSpec& spec : impl::Reports())
    inert(Render(*Tabulate(trace, std::string(spec.name) + ":rows=5"), {Format::kCsv}));
  std::ostringstream out;
  out << Check(
      trace, Kernels().Each("*").MedianTime() < 1ns && Migrations().Of("*").In("*").Bytes() == 1 &&
                 Allocations().During("*").PeakMemory() == 1 && Kernels().Occupancy() > 1.0);
  out << impl::WriteJsonLines(trace, {}, out);
  inert(out.str());

  const impl::Selection all = *impl::Selection::Make(trace, {});
  const impl::Look look{*impl::ZoomOf(all, "")};
  inert(impl::DrawLanes(all, look) + *impl::DrawMemory(all, "*", look));
  struct : impl::TrackSink {
    void OnLevel(const impl::Track&, std::int64_t, double) override {}
    void OnTrack(const impl::Track&) override {}
    void OnSlice(const impl::Slice&) override {}
    void OnCounter(const impl::Track&, std::int64_t, std::int64_t) override {}
  } sink;
  impl::WalkTracks(all, sink);
}

}  // namespace gpuprof::testing
