# The recorder: its sealed member of libgpuprof.a, and libgpuprof.so. A part of ../CMakeLists.txt.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS record/*.cc)
list(FILTER sources EXCLUDE REGEX "/record/(inject|preload)/")
gpuprof_objects(gpuprof_record ${sources} format/modules.cc format/range_table.cc)
add_library(gpuprof_cuda_headers INTERFACE)
target_include_directories(gpuprof_cuda_headers SYSTEM INTERFACE
  ${GPUPROF_CUPTI_INCLUDE_DIR} ${GPUPROF_NVTX_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(gpuprof_record PRIVATE gpuprof_cuda_headers)
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)
set_source_files_properties(record/cupti/search.cc PROPERTIES COMPILE_DEFINITIONS GPUPROF_TOOLKIT_ROOT="${toolkit}")
gpuprof_seal(recorder.o OBJECTS gpuprof_common gpuprof_record ARCHIVES ${GPUPROF_ZSTD_ARCHIVE})
list(APPEND members recorder.o)
list(APPEND objects $<TARGET_OBJECTS:gpuprof_record>)

# In a folder of its own, or -lgpuprof would pick it over the archive.
file(GLOB sources CONFIGURE_DEPENDS record/inject/*.cc)
gpuprof_objects(gpuprof_inject ${sources})
target_link_libraries(gpuprof_inject PRIVATE gpuprof_cuda_headers)
add_library(gpuprof_shared SHARED $<TARGET_OBJECTS:gpuprof_inject> ${objects})
target_link_libraries(gpuprof_shared PUBLIC gpuprof_headers PRIVATE ${GPUPROF_ZSTD_ARCHIVE})
target_link_options(gpuprof_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/record/inject/exports.map LINKER:-Bsymbolic-functions
  LINKER:-z,nodelete)
if(NOT GPUPROF_SANITIZE)
  target_link_options(gpuprof_shared PRIVATE LINKER:--no-undefined)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # The driver's and NVTX's enums and handles are passed as the ints and pointers that they are.
  target_compile_options(gpuprof_record PRIVATE -fno-sanitize=function)
  target_compile_options(gpuprof_inject PRIVATE -fno-sanitize=function)
endif()
set_target_properties(gpuprof_shared PROPERTIES OUTPUT_NAME gpuprof EXPORT_NAME shared
                                                VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuprof)
add_library(gpuprof::shared ALIAS gpuprof_shared)

# What `gpuprof run --osrt` preloads into every process of a job, so it needs only the C library.
add_library(gpuprof_osrt MODULE record/preload/os_calls.cc)
target_include_directories(gpuprof_osrt PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(gpuprof_osrt PRIVATE -fno-exceptions -fasynchronous-unwind-tables -fno-sanitize=all)
target_link_options(gpuprof_osrt PRIVATE -fno-sanitize=all LINKER:--as-needed LINKER:-z,now)
target_link_libraries(gpuprof_osrt PRIVATE gpuprof_headers)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_link_options(gpuprof_osrt PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/record/preload/versions.map)
endif()
set_target_properties(gpuprof_osrt PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuprof)
add_dependencies(gpuprof_shared gpuprof_osrt)
