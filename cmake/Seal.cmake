# gpuprof_seal(<output.o> OBJECTS <object libraries> ARCHIVES <static libraries>)
#
# Links the objects and what they use of the archives into one object in which only gpuprof's public
# symbols are global, so that its protobuf, Abseil and zstd cannot meet the application's.
function(gpuprof_seal output)
  cmake_parse_arguments(ARG "" "" "OBJECTS;ARCHIVES" ${ARGN})
  list(TRANSFORM ARG_OBJECTS REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/seal.sh)
  # With clang, CMake picks LLVM's linker, which lacks an option that sealing needs.
  foreach(tool ld.bfd nm objcopy)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-prog-name=${tool} OUTPUT_VARIABLE gnu_${tool}
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E env LD=${gnu_ld.bfd} NM=${gnu_nm} OBJCOPY=${gnu_objcopy}
            sh ${script} ${output} ${objects} --start-group ${ARG_ARCHIVES} --end-group
    DEPENDS ${ARG_OBJECTS} ${objects} ${script}
    COMMENT "Sealing ${output}"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
