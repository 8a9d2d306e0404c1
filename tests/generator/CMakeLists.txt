# Seeded CUDA programs that know their own truth. docs/generated-programs.md says how to run them.

# Through the unsealed code, which the SQLite export needs.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
add_library(gpuprof_generator STATIC ${sources})
target_link_libraries(gpuprof_generator PUBLIC gpuprof_tools gpuprof_cuda_headers)
add_dependencies(gpuprof_generator gpuprof_shared)
gpuprof_join_sources(gpuprof_generator)

if(GPUPROF_HAS_NVCC AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  add_library(generated_device_launches MODULE cuda/device_launches.cu)
  target_include_directories(generated_device_launches PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(generated_device_launches PROPERTIES CUDA_SEPARABLE_COMPILATION ON
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

  file(GLOB sources CONFIGURE_DEPENDS cuda/*.cc)
  gpuprof_cuda_program(generated_programs ${sources} cuda/kernels.cu LIBRARIES gpuprof_generator CUDA::cuda_driver)
  add_dependencies(generated_programs generated_device_launches)
endif()

add_library(gpuprof_generator_standin STATIC standin/standin_backend.cc standin/standin_work.cc)
target_link_libraries(gpuprof_generator_standin PUBLIC gpuprof_generator standin)
add_dependencies(gpuprof_generator_standin standin_program)

add_executable(generated_standin_programs standin/main.cc)
target_link_libraries(generated_standin_programs PRIVATE gpuprof_generator_standin)

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
add_executable(generator_tests ${sources})
target_link_libraries(generator_tests PRIVATE gpuprof_testing gpuprof_generator_standin)
set(programs 256)
if(GPUPROF_SANITIZE)
  set(programs 96)  # judging is ten times slower
endif()
target_compile_definitions(generator_tests PRIVATE GPUPROF_GENERATED_PROGRAMS=${programs})
gpuprof_discover(generator_tests generator)
