find_package(CLI11 CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_path(GPUPROF_LIBDW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
find_library(GPUPROF_LIBDW dw REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS formats/*.cc timeline/*.cc)
add_library(gpuprof_tools STATIC ${sources} compare.cc symbolizer.cc)
target_include_directories(gpuprof_tools SYSTEM PRIVATE ${GPUPROF_LIBDW_INCLUDE_DIR})
target_link_libraries(gpuprof_tools PUBLIC gpuprof_internal SQLite::SQLite3 PRIVATE ${GPUPROF_LIBDW})

add_executable(gpuprof_command main.cc common.cc output_path.cc commands/check.cc commands/diff.cc
               commands/dump.cc commands/export.cc commands/stats.cc commands/timeline.cc)
if(GPUPROF_BUILD_RECORDER)
  target_sources(gpuprof_command PRIVATE commands/doctor.cc commands/run.cc child.cc)
  target_compile_definitions(gpuprof_command PRIVATE GPUPROF_HAS_RECORDER)
  add_dependencies(gpuprof_command gpuprof_shared)
endif()
target_link_libraries(gpuprof_command PRIVATE gpuprof_tools CLI11::CLI11)
set_target_properties(gpuprof_command PROPERTIES OUTPUT_NAME gpuprof EXPORT_NAME command)
