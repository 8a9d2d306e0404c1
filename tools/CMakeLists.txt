find_package(CLI11 CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)

add_executable(gpuprof_command main.cc common.cc early_exit.cc metered_new.cc commands/check.cc commands/diff.cc
               commands/dump.cc commands/export.cc commands/stats.cc commands/timeline.cc)
if(GPUPROF_BUILD_RECORDER)
  # lib/launch joins the recorder's naming of files to the reader, so only the command has it.
  file(GLOB launch_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/launch/*.cc
       ${PROJECT_SOURCE_DIR}/lib/remote/*.cc)
  target_sources(gpuprof_command PRIVATE commands/doctor.cc commands/run.cc commands/snapshot.cc
                 commands/top.cc ${launch_sources})
  target_compile_definitions(gpuprof_command PRIVATE GPUPROF_HAS_RECORDER)
  add_dependencies(gpuprof_command gpuprof_shared)
endif()
target_link_libraries(gpuprof_command PRIVATE gpuprof_tools CLI11::CLI11)
# The library loads SQLite by name. Linking it too makes the command's packages depend on it, and
# lets the command find it outside the system's folders.
target_link_libraries(gpuprof_command PRIVATE -Wl,--push-state,--no-as-needed SQLite::SQLite3 -Wl,--pop-state)
set_target_properties(gpuprof_command PROPERTIES OUTPUT_NAME gpuprof EXPORT_NAME command)
