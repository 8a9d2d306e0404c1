find_package(Catch2 CONFIG REQUIRED)
find_package(GTest CONFIG REQUIRED GLOBAL)

# Tests are slow to compile and quick to run.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

if(TARGET Catch2::Catch2WithMain AND Catch2_VERSION VERSION_GREATER_EQUAL 3)
  add_library(gpuprof_catch2_main INTERFACE)
  target_link_libraries(gpuprof_catch2_main INTERFACE Catch2::Catch2WithMain)
else()
  add_library(gpuprof_catch2_main STATIC support/main.cc)
  target_link_libraries(gpuprof_catch2_main PUBLIC Catch2::Catch2)
endif()

add_library(gpuprof_testing STATIC support/process.cc support/testing.cc)
target_include_directories(gpuprof_testing PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(gpuprof_testing PUBLIC GPUPROF_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(gpuprof_testing PUBLIC gpuprof_headers gpuprof_catch2_main)

# Compiles a target's C++ sources as one, in a third of the time, so their private names must differ.
# With -DCMAKE_UNITY_BUILD=OFF they stay apart, and one that is edited is rebuilt sooner.
function(gpuprof_join_sources target)
  if(DEFINED CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  get_target_property(cuda_sources ${target} SOURCES)
  list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
  set_property(SOURCE ${cuda_sources} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Makes each of a Catch2 program's cases a test, which runs in a process of its own with CTest as its
# watchdog. Its labels are `label` and its tags. The target tests_LABEL builds all such programs.
function(gpuprof_discover target label)
  add_dependencies(${target} gpuprof_command)
  gpuprof_join_sources(${target})
  if(NOT TARGET tests_${label})
    add_custom_target(tests_${label})
  endif()
  add_dependencies(tests_${label} ${target})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}_cases.cmake)
  file(GENERATE OUTPUT ${script} CONTENT
       "include(\"${PROJECT_SOURCE_DIR}/cmake/Catch2Cases.cmake\")
add_catch2_cases(\"$<TARGET_FILE:${target}>\" ${Catch2_VERSION} ${label})\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()

add_library(gpuprof_synthetic STATIC support/synthetic.cc support/tangled_run.cc)
target_link_libraries(gpuprof_synthetic PUBLIC gpuprof_internal)

file(GLOB sources CONFIGURE_DEPENDS base/*.cc format/*.cc analyze/*.cc report/*.cc expect/*.cc convert/*.cc tools/*.cc
     symbolize/*.cc)
add_executable(summarizer_tests ${sources})
target_link_libraries(summarizer_tests PRIVATE gpuprof_testing gpuprof_synthetic gpuprof_tools)
gpuprof_discover(summarizer_tests summarizer)

add_executable(located symbolize/programs/located.cc)
target_compile_options(located PRIVATE -g)
set_target_properties(located PROPERTIES UNITY_BUILD OFF)  # or addr2line 2.40 names the joined file
target_link_options(located PRIVATE LINKER:--build-id=0x0123456789abcdef)
add_dependencies(summarizer_tests located)

add_subdirectory(fuzz)
if(NOT GPUPROF_SANITIZE)
  add_subdirectory(external)
  add_subdirectory(python)
endif()

if(GPUPROF_BUILD_RECORDER)
  add_subdirectory(standin)
  add_subdirectory(record)
  add_subdirectory(generator)
endif()

if(GPUPROF_HAS_NVCC)
  add_subdirectory(gpu)
endif()
