# The native part of the Python wheel: the target gpuprof_wheel, and the install component "wheel".
#
# The command and the library are linked again from the same objects, so as to need only glibc and the
# libgcc_s that goes with it.

# The command's, whose targets are known only in its folder.
find_package(CLI11 CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)

set(wheel_build ${PROJECT_BINARY_DIR}/wheel)
set(wheel_native gpuprof/_native)
set(wheel_only COMPONENT wheel EXCLUDE_FROM_ALL)

# Makes `target` from the objects of `original`, with its libraries and its linker's options.
function(gpuprof_link_like target original)
  foreach(property LINK_LIBRARIES LINK_OPTIONS)
    get_target_property(value ${original} ${property})
    if(value)
      set_property(TARGET ${target} PROPERTY ${property} ${value})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME gpuprof LINKER_LANGUAGE CXX
                        RUNTIME_OUTPUT_DIRECTORY ${wheel_build} LIBRARY_OUTPUT_DIRECTORY ${wheel_build})
  add_dependencies(${target} ${original})
  add_dependencies(gpuprof_wheel ${target})
endfunction()

add_custom_target(gpuprof_wheel)

add_executable(gpuprof_wheel_command EXCLUDE_FROM_ALL $<TARGET_OBJECTS:gpuprof_command>)
gpuprof_link_like(gpuprof_wheel_command gpuprof_command)
# A shared Abseil, as conda-forge has, brings a libstdc++ that the command must share.
if(NOT GPUPROF_SUMMARIZER_SHARED)
  target_link_options(gpuprof_wheel_command PRIVATE -static-libstdc++)
endif()
# The old kind of path also serves the libraries that the carried ones need.
target_link_options(gpuprof_wheel_command PRIVATE LINKER:--disable-new-dtags)
set_target_properties(gpuprof_wheel_command PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/carried")
install(TARGETS gpuprof_wheel_command DESTINATION ${wheel_native}/bin ${wheel_only})

# The command's other libraries, which on Debian are SQLite alone. A wheel cannot hold links.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:gpuprof_wheel_command> RESOLVED_DEPENDENCIES_VAR needed
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s)\\.so")
  foreach(library IN LISTS needed)
    get_filename_component(name ${library} NAME)
    get_filename_component(content ${library} REALPATH)
    file(INSTALL ${content} DESTINATION ${CMAKE_INSTALL_PREFIX}/gpuprof/_native/lib/carried RENAME ${name})
  endforeach()]] ${wheel_only})

if(TARGET gpuprof_shared)
  # Its own libstdc++ stays hidden, so it also loads into a Python that has an older one.
  get_target_property(wheel_objects gpuprof_shared SOURCES)
  add_library(gpuprof_wheel_library MODULE EXCLUDE_FROM_ALL ${wheel_objects})
  gpuprof_link_like(gpuprof_wheel_library gpuprof_shared)
  target_link_options(gpuprof_wheel_library PRIVATE -static-libstdc++)
  install(TARGETS gpuprof_wheel_library DESTINATION ${wheel_native}/lib/gpuprof ${wheel_only})
  install(PROGRAMS $<TARGET_FILE:gpuprof_osrt> DESTINATION ${wheel_native}/lib/gpuprof ${wheel_only})
endif()

# Spark finds format("gpuprof") by this module's name.
file(GLOB wheel_modules ${PROJECT_SOURCE_DIR}/python/*.py)
install(FILES ${wheel_modules} DESTINATION . ${wheel_only})
