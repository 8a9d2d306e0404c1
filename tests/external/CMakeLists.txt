# Tests that use other programs. They skip where one is missing, unless GPUPROF_REQUIRE_TOOLS is set.
find_package(Python3 COMPONENTS Interpreter)

function(external_test script label)
  set(interpreter bash)
  if(script MATCHES "py$")
    set(interpreter ${Python3_EXECUTABLE})
  endif()
  cmake_path(GET script STEM group)
  foreach(case IN LISTS ARGN)
    add_test(NAME "${group}: ${case}" COMMAND ${interpreter} ${CMAKE_CURRENT_SOURCE_DIR}/${script}
                                              ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${case})
    set_tests_properties("${group}: ${case}" PROPERTIES LABELS "external;${label}" SKIP_RETURN_CODE 77 TIMEOUT 1500
                         ENVIRONMENT "NVCC=${CUDAToolkit_NVCC_EXECUTABLE};CUDA_INCLUDE=${GPUPROF_CUPTI_INCLUDE_DIR}")
  endforeach()
endfunction()

add_executable(write_tangled_trace write_tangled_trace.cc)
target_link_libraries(write_tangled_trace PRIVATE gpuprof_synthetic)
external_test(readers.py quick standard-library python-example)
external_test(readers.py slow perfetto nsys)
external_test(ci_scripts.py quick include-cycles tidy unity)

if(GPUPROF_HAS_NVCC)
  add_library(record_maker MODULE ../cupti/record_maker.cc)
  target_link_libraries(record_maker PRIVATE gpuprof_cuda_headers)
  add_executable(decoder_check ../cupti/decoder_check.cc)
  target_link_libraries(decoder_check PRIVATE gpuprof_tools gpuprof_cuda_headers)
  add_test(NAME "the decoder reads every field" COMMAND decoder_check $<TARGET_FILE:record_maker>)
  external_test(cupti_versions.sh slow 12.1 12.9 13.1 13.2 toolkit)
  external_test(packaging.sh quick nvcc find_package pkg-config symbols disabled c-and-python skips)
  external_test(packaging.sh slow FetchContent cpack other-protobuf headers layouts aarch64 mpirun)
  external_test(doc_samples.py quick compile)
endif()
