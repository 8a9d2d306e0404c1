// What a report has added up in the slices of a large trace so far.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <typeindex>

namespace gpuprof::impl {

class Carry {
 public:
  // The one of this type, which is made on first use.
  template <class T>
  T& Of() {
    std::shared_ptr<void>& kept = by_type_[typeid(T)];
    if (!kept) kept = std::make_shared<T>();
    return *static_cast<T*>(kept.get());
  }

  std::map<std::string, std::string> short_names;  // for the table's Presentation
  bool undecided = false;                          // the filter left out records that may belong

 private:
  std::map<std::type_index, std::shared_ptr<void>> by_type_;
};

}  // namespace gpuprof::impl
