set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Makes NAME.pb.h and NAME.pb.cc in the generated folder, from NAME.proto.
function(gpuprof_generate proto)
  cmake_path(GET proto STEM name)
  cmake_path(GET proto PARENT_PATH folder)
  set(out ${PROJECT_BINARY_DIR}/generated)
  add_custom_command(OUTPUT ${out}/${name}.pb.h ${out}/${name}.pb.cc
                     COMMAND protobuf::protoc -I${folder} --cpp_out=${out} ${proto}
                     DEPENDS ${proto} VERBATIM)
  add_custom_target(${name}_generated DEPENDS ${out}/${name}.pb.h)
  set_source_files_properties(${out}/${name}.pb.cc PROPERTIES COMPILE_OPTIONS -w)
endfunction()
gpuprof_generate(${PROJECT_SOURCE_DIR}/proto/gpuprof.proto)

add_library(gpuprof_headers INTERFACE)
target_include_directories(gpuprof_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                     $<INSTALL_INTERFACE:include>)
target_compile_features(gpuprof_headers INTERFACE cxx_std_17)
target_link_libraries(gpuprof_headers INTERFACE $<BUILD_INTERFACE:Threads::Threads>
                                                $<INSTALL_INTERFACE:pthread> ${CMAKE_DL_LIBS})

# What the project's own code sees.
add_library(gpuprof_private INTERFACE)
target_include_directories(gpuprof_private INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(gpuprof_private SYSTEM INTERFACE ${generated} ${GPUPROF_ZSTD_INCLUDE_DIR}
  ${GPUPROF_JSON_INCLUDE_DIR} ${GPUPROF_ZLIB_INCLUDE_DIR}
  $<TARGET_PROPERTY:protobuf::libprotobuf-lite,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:absl::base,INTERFACE_INCLUDE_DIRECTORIES>)
# Abseil and protobuf change their layouts under NDEBUG, and their packages are release builds.
target_compile_definitions(gpuprof_private INTERFACE NDEBUG)
target_link_libraries(gpuprof_private INTERFACE gpuprof_headers)
add_dependencies(gpuprof_private gpuprof_generated)

function(gpuprof_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE gpuprof_private)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                           VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# In both halves. It may use only the inline parts of protobuf and Abseil, as may the recorder.
file(GLOB sources CONFIGURE_DEPENDS base/*.cc format/*.cc)
list(FILTER sources EXCLUDE REGEX "format/(.*_decoder|frame_reader|modules|range_table)\\.cc$")
gpuprof_objects(gpuprof_common ${sources})
set(members "")
gpuprof_objects(gpuprof_layout layout.cc)
set(objects $<TARGET_OBJECTS:gpuprof_common> $<TARGET_OBJECTS:gpuprof_layout>)

if(GPUPROF_BUILD_RECORDER)
  include(record/Recorder.cmake)
endif()

if(GPUPROF_BUILD_SUMMARIZER)
  file(GLOB sources CONFIGURE_DEPENDS analyze/*.cc report/*.cc report/reports/*.cc expect/*.cc
       report/findings/*.cc report/overview/*.cc expect/measures/*.cc convert/*.cc symbolize/*.cc)
  gpuprof_objects(gpuprof_summarize ${sources} format/chunk_decoder.cc format/frame_reader.cc
                  format/packet_decoder.cc ${generated}/gpuprof.pb.cc)
  # libdw is loaded when it is first needed. Without its header, addr2line does the work.
  find_path(GPUPROF_LIBDW_INCLUDE_DIR elfutils/libdwfl.h)
  if(GPUPROF_LIBDW_INCLUDE_DIR)
    target_include_directories(gpuprof_summarize SYSTEM PRIVATE ${GPUPROF_LIBDW_INCLUDE_DIR})
  endif()
  gpuprof_seal(summarizer.o OBJECTS gpuprof_common gpuprof_summarize
               ARCHIVES ${GPUPROF_SUMMARIZER_ARCHIVES} ${GPUPROF_ZSTD_ARCHIVE})
  list(APPEND members summarizer.o)
  list(APPEND objects $<TARGET_OBJECTS:gpuprof_summarize>)
endif()

# libgpuprof.a. A program takes only the members that it calls, so the three targets share the file.
add_library(gpuprof STATIC ${members} $<TARGET_OBJECTS:gpuprof_layout>)
set_target_properties(gpuprof PROPERTIES LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(gpuprof PUBLIC gpuprof_headers INTERFACE ${GPUPROF_SUMMARIZER_SHARED})
# A project that has not enabled C++ links with another compiler, which does not add its runtime.
target_link_libraries(gpuprof INTERFACE "$<$<LINK_LANGUAGE:C,Fortran>:stdc++;m>")
add_library(gpuprof::gpuprof ALIAS gpuprof)
foreach(member IN LISTS members)
  cmake_path(GET member STEM half)
  add_library(gpuprof_${half} INTERFACE)
  target_link_libraries(gpuprof_${half} INTERFACE gpuprof)
  set_target_properties(gpuprof_${half} PROPERTIES EXPORT_NAME ${half})
  add_library(gpuprof::${half} ALIAS gpuprof_${half})
endforeach()

# The same code unsealed, for the command and the tests.
add_library(gpuprof_internal STATIC ${objects})
set_target_properties(gpuprof_internal PROPERTIES LINKER_LANGUAGE CXX EXCLUDE_FROM_ALL ON)
target_link_libraries(gpuprof_internal PUBLIC gpuprof_private
  -Wl,--start-group ${GPUPROF_SUMMARIZER_ARCHIVES} -Wl,--end-group ${GPUPROF_SUMMARIZER_SHARED} ${GPUPROF_ZSTD_ARCHIVE})

# What only the command uses.
if(GPUPROF_BUILD_COMMAND)
  file(GLOB sources CONFIGURE_DEPENDS report/timeline/*.cc)
  add_library(gpuprof_tools STATIC ${sources})
  target_link_libraries(gpuprof_tools PUBLIC gpuprof_internal)
endif()
