# gpuprof_seal(<output.o> OBJECTS <object libraries> ARCHIVES <static libraries>)
#
# Links the objects and what they use of the archives into one object in which only gpuprof's public
# symbols are global, so that its protobuf, Abseil and zstd cannot meet the application's.
function(gpuprof_seal output)
  cmake_parse_arguments(ARG "" "" "OBJECTS;ARCHIVES" ${ARGN})
  list(TRANSFORM ARG_OBJECTS REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/seal.sh)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E env LD=${CMAKE_LINKER} NM=${CMAKE_NM} OBJCOPY=${CMAKE_OBJCOPY}
            sh ${script} ${output} ${objects} --start-group ${ARG_ARCHIVES} --end-group
    DEPENDS ${ARG_OBJECTS} ${objects} ${script}
    COMMENT "Sealing ${output}"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
