// The words of expectations, and what goes with what. C++, the parser and messages all use these.
#pragma once

#include <gpuprof/metric.h>

#include <string>

#include "absl/types/span.h"
#include "lib/expect/measures.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

using internal::Claim;
using internal::Quantity;
using internal::Query;
using internal::Relation;
using internal::Subject;

enum class Dimension {
  kCount,
  kBytes,
  kTime,
  kFraction,  // from 0 to 1
  kNumber,    // of any size
  kByteRate,
  kFlopRate
};

// What a subject's records have, as bits.
enum Property : unsigned {
  kHasBytes = 1,
  kHasTime = 2,
  kHasDevice = 4,
  kHasStream = 8,
  kHasMemory = 16,
  kIsKernel = 32,
  kIsAllocation = 64,
  kIsTiming = 128,
  kIsRange = 256,
  kHasRate = 512,
  kHasCounters = 1024,
};

struct SubjectSpec {
  enum class Argument { kNothing, kGlob, kDirection };
  Subject subject;
  const char* word;
  Argument argument;
  Kind kind;
  Sources sources;
  unsigned properties;
};

struct QuantitySpec {
  // Which of Query's `number`, `text` and `records` it takes.
  enum class Argument { kNothing, kNumber, kText, kRecords };
  Quantity quantity;
  const char* word;
  Dimension dimension;
  unsigned needs;
  GaugeMaker* make_gauge = nullptr;  // a measure of a Timing has none
  Sources sources = 0;               // that it rests on, beside those of its records
  Argument argument = Argument::kNothing;
};

struct DirectionSpec {
  Direction direction;
  const char* word;
};

// In the order of their enums.
absl::Span<const SubjectSpec> Subjects();
absl::Span<const QuantitySpec> Quantities();
absl::Span<const DirectionSpec> Directions();
const SubjectSpec& SpecOf(Subject subject);
const QuantitySpec& SpecOf(Quantity quantity);
const char* WordOf(Relation relation);

Dimension DimensionOf(const Query& query);
// Whether it is a measure of Ranges that is about the GPU's work in them.
bool MeasuresWorkOfRanges(const Query& query);

// Fails for a narrowing, a measure or an argument that its subject does not have.
Status Validate(const Query& query);
// Fails for a bound that must have been meant in another unit.
Status ValidateBound(const Claim& claim);

// As one would write it.
std::string TextOf(const Query& query);
std::string TextOf(const Claim& claim);
// A measured value, with its unit.
std::string ValueText(double value, Dimension dimension);

}  // namespace gpuprof::impl
