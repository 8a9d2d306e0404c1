# gpuprof itself needs only -lpthread, but projects may count on it to define Threads::Threads. CMake
# cannot look for that with CUDA or Fortran alone.
if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/gpuprof-targets.cmake)
