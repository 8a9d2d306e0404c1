// What a trace lacks by design, which coverage does not count as loss.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Whether a flight recorder has dropped this window's older records.
bool HasLetRecordsGo(const WindowInfo& window);

// For verdicts, which would otherwise seem to be about the whole run.
std::vector<std::string> NotesOnDroppedPast(const Model& model);

// Empty unless the trace joins snapshots that have time between them.
std::string NoteOnSeparateSnapshots(const Model& model);

// Whether this time lies after some window and before another, and in none.
bool LiesBetweenWindows(const Model& model, std::int64_t from_ns, std::int64_t to_ns);

}  // namespace gpuprof::impl
