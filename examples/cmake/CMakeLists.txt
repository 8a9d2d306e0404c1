# A project that uses gpuprof, installed or fetched.
cmake_minimum_required(VERSION 3.22)
project(app LANGUAGES CXX CUDA)

if(GPUPROF_URL)
  include(FetchContent)
  FetchContent_Declare(gpuprof GIT_REPOSITORY ${GPUPROF_URL} GIT_TAG ${GPUPROF_TAG})
  FetchContent_MakeAvailable(gpuprof)
else()
  find_package(gpuprof REQUIRED)
endif()

add_executable(app ../quickstart.cu)
target_link_libraries(app PRIVATE gpuprof::gpuprof)
