#include "lib/analyze/context_owners.h"

#include <algorithm>

namespace gpuprof::impl {

void ContextOwners::OnAllocation(std::uint32_t lifetime, std::uint32_t context,
                                 std::uint32_t thread) {
  named_[context].members.push_back(lifetime);
  if (context != 0) context_of_[lifetime] = context;
  if (created_ == 0) {
    of_primary_.members.push_back(lifetime);
  } else {
    (in_created_[thread] ? of_created_ : of_either_).members.push_back(lifetime);
  }
}

void ContextOwners::OnRepeat(std::uint32_t lifetime, std::uint32_t context, bool in_same_call) {
  if (!in_same_call) return;
  // One call reports its memory to every context, so there are several.
  if (created_ == 0) older_contexts_ = true;
  const auto owner = context_of_.find(lifetime);
  if (owner == context_of_.end() || owner->second == context) return;
  context_of_.erase(owner);
  named_[0].members.push_back(lifetime);
}

void ContextOwners::OnCall(CallRole role, const Shape& call, std::int64_t end_ns) {
  switch (role) {
    case CallRole::kCreatesContext:
      ++created_;
      in_created_[call.thread] = true;
      return;
    case CallRole::kSwitchesContext:
      in_created_[call.thread] = false;
      return;
    case CallRole::kRetainsPrimaryContext:
      ++retained_;
      return;
    case CallRole::kReleasesPrimaryContext: {
      // Only the last release destroys it, and the runtime or earlier code may hold it too.
      const bool balanced = retained_ == 1;
      retained_ = std::max(0, retained_ - 1);
      if (call.context != 0) return EndNamedContext(call.context, end_ns);
      if (!balanced) return;
      Doubt(of_primary_, end_ns);
      return Doubt(of_either_, end_ns);
    }
    case CallRole::kResetsPrimaryContext:
      return call.context != 0 ? EndNamedContext(call.context, end_ns) : EndPrimaryContext(end_ns);
    case CallRole::kDestroysContext:
      call.context != 0 ? EndNamedContext(call.context, end_ns) : EndCreatedContext(end_ns);
      created_ = std::max(0, created_ - 1);
      in_created_[call.thread] = false;
      return;
    default:
      return;
  }
}

void ContextOwners::EndNamedContext(std::uint32_t context, std::int64_t time_ns) {
  Group owned;
  for (const std::uint32_t lifetime : named_[context].members) {
    if (context_of_.erase(lifetime) != 0) owned.members.push_back(lifetime);
  }
  named_.erase(context);
  Free(owned, time_ns);
  Doubt(named_[0], time_ns);
}

void ContextOwners::EndPrimaryContext(std::int64_t time_ns) {
  const bool sure = one_primary_ && !older_contexts_;
  sure ? Free(of_primary_, time_ns) : Doubt(of_primary_, time_ns);
  Doubt(of_either_, time_ns);
}

void ContextOwners::EndCreatedContext(std::int64_t time_ns) {
  const bool sure = created_ == 1 && !older_contexts_;
  sure ? Free(of_created_, time_ns) : Doubt(of_created_, time_ns);
  Doubt(of_either_, time_ns);
  // With none seen to be created, it was an older one, which any allocation may have been in.
  if (created_ == 0 || older_contexts_) Doubt(of_primary_, time_ns);
}

void ContextOwners::Free(Group& group, std::int64_t time_ns) {
  for (const std::uint32_t lifetime : group.members) {
    if (lifetimes_[lifetime].freed_ns == 0) lifetimes_[lifetime].freed_ns = time_ns;
  }
  group = {};
}

void ContextOwners::Doubt(Group& group, std::int64_t time_ns) {
  for (; group.doubted < group.members.size(); ++group.doubted) {
    Lifetime& lifetime = lifetimes_[group.members[group.doubted]];
    if (lifetime.freed_ns == 0 && lifetime.maybe_freed_ns == 0) lifetime.maybe_freed_ns = time_ns;
  }
}

}  // namespace gpuprof::impl
