# Stands in for the project when `./dev wheel` packs the build in GPUPROF_BUILD, so that nothing is
# compiled twice and that build's settings stay as they are.
cmake_minimum_required(VERSION 3.22)
project(gpuprof_prebuilt_wheel NONE)
add_custom_target(gpuprof_wheel)
install(SCRIPT ${GPUPROF_BUILD}/cmake_install.cmake COMPONENT wheel)
