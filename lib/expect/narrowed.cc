#include "lib/expect/narrowed.h"

#include <algorithm>
#include <utility>

namespace gpuprof::impl {
namespace {

void NarrowQuery(internal::Query& query, const internal::Criteria& by) {
  internal::Criteria& own = query.criteria;
  for (const std::string& glob : by.in) {
    const bool named = query.each == glob || std::count(own.in.begin(), own.in.end(), glob) != 0;
    if (!named) own.in.push_back(glob);
  }
  own.during.insert(own.during.end(), by.during.begin(), by.during.end());
  own.instances.insert(own.instances.end(), by.instances.begin(), by.instances.end());
  for (internal::Query& divisor : query.divisor) NarrowQuery(divisor, by);
}

void NarrowClaim(internal::Claim& claim, const internal::Criteria& by) {
  NarrowQuery(claim.query, by);
  for (internal::Claim& operand : claim.operands) NarrowClaim(operand, by);
}

}  // namespace

Expectation Narrowed(const Expectation& expectation, const Filter& filter) {
  internal::Claim claim = internal::Access::Data(expectation);
  NarrowClaim(claim, internal::Access::Data(filter));
  return internal::Access::Make<Expectation>(std::move(claim));
}

}  // namespace gpuprof::impl
