# A project that enables only LANGUAGE, and not C++.
cmake_minimum_required(VERSION 3.22)
project(app LANGUAGES ${LANGUAGE})

find_package(gpuprof 0.1 QUIET)
if(gpuprof_FOUND)
  message(FATAL_ERROR "gpuprof ${gpuprof_VERSION} was taken for 0.1")
endif()
find_package(gpuprof 1.0 REQUIRED)

add_executable(app ${SOURCE})
target_link_libraries(app PRIVATE gpuprof::gpuprof)
