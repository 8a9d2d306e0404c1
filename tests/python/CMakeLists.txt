# Each test_*.py is a test of the Python package. To run one by hand: run.sh SOURCE BUILD FILE [PYTEST-ARGS]
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  string(REGEX REPLACE "^test_" "python: " name ${name})
  add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${file})
  set_tests_properties(${name} PROPERTIES LABELS "external;python;slow" SKIP_RETURN_CODE 77 TIMEOUT 1500)
endforeach()

add_executable(write_job write_job.cc)
target_link_libraries(write_job PRIVATE gpuprof_synthetic)
