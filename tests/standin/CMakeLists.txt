set(folder ${CMAKE_CURRENT_BINARY_DIR})

# The names and ids of the callbacks, from the toolkit's headers.
set(callbacks "")
foreach(domain RUNTIME DRIVER)
  string(TOLOWER ${domain} lower)
  file(STRINGS ${GPUPROF_CUPTI_INCLUDE_DIR}/cupti_${lower}_cbid.h lines REGEX "_CBID_(__)?cu")
  list(TRANSFORM lines REPLACE ".*_CBID_([A-Za-z0-9_]+) *= *([0-9]+).*" "{CUPTI_CB_DOMAIN_${domain}_API, \\2, \"\\1\"},")
  list(APPEND callbacks ${lines})
endforeach()
list(JOIN callbacks "\n" callbacks)
file(CONFIGURE OUTPUT ${folder}/generated/standin_callbacks.inc CONTENT "${callbacks}\n")

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(program|shell)\\.cc$")
add_library(standin SHARED ${sources})
target_include_directories(standin PRIVATE ${folder}/generated)
target_include_directories(standin PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(standin PUBLIC gpuprof_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(standin PRIVATE STANDIN_FOLDER="${folder}")
target_compile_options(standin PRIVATE -O2)

foreach(shell "driver;cuda;1" "nvml;nvidia-ml;1" "11;cupti;11.8" "12;cupti;12" "13;cupti;13")
  list(POP_FRONT shell which name version)
  add_library(standin_${which} SHARED shell.cc)
  target_link_libraries(standin_${which} PRIVATE -Wl,--no-as-needed standin)
  set_target_properties(standin_${which} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                                                    LIBRARY_OUTPUT_DIRECTORY ${folder}/${which})
  list(APPEND shells standin_${which})
endforeach()

add_executable(standin_program program.cc)
target_link_libraries(standin_program PRIVATE standin)
add_dependencies(standin_program ${shells})

add_library(standin_gpu MODULE ../python/standin_gpu.cc)
target_link_libraries(standin_gpu PRIVATE standin)
set_target_properties(standin_gpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(standin_gpu ${shells})
