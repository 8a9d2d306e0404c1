file(GLOB sources CONFIGURE_DEPENDS *.cc *.cu)
gpuprof_cuda_program(gpu_tests ${sources} LIBRARIES gpuprof_testing gpuprof::gpuprof gpuprof_cuda_headers)
set_source_files_properties(counted_kernels.cu PROPERTIES COMPILE_OPTIONS -lineinfo)
gpuprof_discover(gpu_tests gpu)

gpuprof_cuda_program(device_launches programs/device_launches.cu LIBRARIES gpuprof::gpuprof)
set_target_properties(device_launches PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
add_dependencies(gpu_tests device_launches)

gpuprof_cuda_program(call_sites programs/call_sites.cu LIBRARIES gpuprof::gpuprof)
add_dependencies(gpu_tests call_sites)
