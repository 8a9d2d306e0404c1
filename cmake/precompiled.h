// Other projects' headers that most sources include. See Precompile.cmake.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

// Only the library's own code, and the tests of its insides, see the generated folder.
#if __has_include("gpuprof.pb.h")
#include <google/protobuf/io/coded_stream.h>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#endif

#if defined(GPUPROF_TEST_DATA) && __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#elif defined(GPUPROF_TEST_DATA)
#include <catch2/catch.hpp>
#endif
