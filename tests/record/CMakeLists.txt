add_library(test_plugin MODULE plugin.cc)
target_link_libraries(test_plugin PRIVATE gpuprof::recorder)
set_target_properties(test_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(blocking_calls programs/blocking_calls.cc)
target_link_libraries(blocking_calls PRIVATE standin)

# A library, as Python's often is. A sanitizer's runtime would take the program's own calls of _exit.
add_library(leaving SHARED programs/leaving.cc)
target_link_options(leaving PRIVATE LINKER:-z,relro,-z,now)
add_executable(endings programs/endings.cc)
target_link_libraries(endings PRIVATE standin leaving)

# Through the sealed archive, as an application would.
file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
add_executable(recorder_tests ${sources} ../support/system_faults.cc)
target_link_libraries(recorder_tests PRIVATE gpuprof_testing gpuprof::gpuprof standin)
set_source_files_properties(run_test.cc call_sites_test.cc PROPERTIES COMPILE_OPTIONS -g1)
if(GPUPROF_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # NVTX's header calls the function that names a stream through a pointer of another type.
  target_compile_options(recorder_tests PRIVATE -fno-sanitize=function)
endif()
add_dependencies(recorder_tests test_plugin standin_program blocking_calls endings)
gpuprof_discover(recorder_tests recorder)

# The parts alone, unsealed. They share no state, so all the cases can run in one process.
file(GLOB sources CONFIGURE_DEPENDS unit/*_test.cc)
add_executable(recorder_unit_tests ${sources})
target_link_libraries(recorder_unit_tests PRIVATE gpuprof_testing gpuprof_internal gpuprof_cuda_headers)
gpuprof_discover(recorder_unit_tests recorder)
add_test(NAME "the recorder's unit tests pass in one process" COMMAND recorder_unit_tests --order rand)
set_tests_properties("the recorder's unit tests pass in one process" PROPERTIES LABELS recorder TIMEOUT 300)
