#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "tests/standin/state.h"

namespace standin {
namespace {

struct Callback {
  CUpti_CallbackDomain domain;
  std::uint32_t id;
  const char* name;
};

constexpr Callback kCallbacks[] = {
#include "standin_callbacks.inc"
};

// The runtime's names end in a version, of which the latest stands for the plain name.
std::map<std::string, const Callback*> IndexByName() {
  std::map<std::string, const Callback*> index;
  for (const Callback& callback : kCallbacks) {
    const std::string name = callback.name;
    const bool runtime = callback.domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    index[runtime ? name.substr(0, name.rfind("_v")) : name] = &callback;
  }
  return index;
}

}  // namespace

CallbackId CallbackOf(const std::string& name) {
  static const auto& index = *new std::map<std::string, const Callback*>(IndexByName());
  const auto found = index.find(name);
  if (found == index.end()) {
    std::fprintf(stderr, "The stand-in knows no call %s.\n", name.c_str());
    std::abort();
  }
  return {found->second->domain, found->second->id};
}

const char* CallbackName(CUpti_CallbackDomain domain, std::uint32_t id) {
  const auto before = [&](const Callback& callback) {
    return callback.domain != domain ? callback.domain > domain : callback.id < id;
  };
  const Callback* found =
      std::partition_point(std::begin(kCallbacks), std::end(kCallbacks), before);
  const bool known = found != std::end(kCallbacks) && found->domain == domain && found->id == id;
  return known ? found->name : nullptr;
}

}  // namespace standin
