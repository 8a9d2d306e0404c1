# Sets GPUPROF_HAS_NVCC, and defines gpuprof_cuda_program, for the examples, GPU tests and benchmarks.

set(GPUPROF_HAS_NVCC FALSE)
# nvcc does not take the sanitizers' flags.
if(GPUPROF_BUILD_RECORDER AND CUDAToolkit_NVCC_EXECUTABLE AND NOT GPUPROF_SANITIZE)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
  endif()
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  set(GPUPROF_HAS_NVCC TRUE)
  # All that bundle.sh gathers.
  add_custom_target(gpu_programs)
endif()

# With line tables, so that reports can name the source.
function(gpuprof_cuda_program name)
  cmake_parse_arguments(ARG "" "" "LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES})
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-g1>")
  add_dependencies(gpu_programs ${name})
endfunction()
