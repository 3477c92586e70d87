gridfold_require_text_libraries()

add_executable(gridfold-bench cpu.cpp cpu_timing.cpp main.cpp report.cpp sweep/cpu.cpp sweep/drawn_case.cpp
                              sweep/summary.cpp)
target_link_libraries(gridfold-bench PRIVATE gridfold::gridfold CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)

if(TARGET gridfold::mpi)
  add_executable(gridfold-bench-mpi mpi.cpp report.cpp)
  target_link_libraries(gridfold-bench-mpi PRIVATE gridfold::mpi CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)
endif()

if(GRIDFOLD_CUDA)
  set(GRIDFOLD_CCCL_INCLUDE "" CACHE PATH "The folder with cub/, thrust/ and cuda/ of CCCL 3.2 or newer, if the toolkit's is older")
  target_sources(gridfold-bench PRIVATE axes.cu block_collectives.cu gpu.cu gpu_data.cu gpu_groups.cu
                                        grid_collectives.cu lists.cu own_kernel.cu peers.cu segments.cu solver.cu
                                        stream.cu sweep/gpu.cu)
  target_include_directories(gridfold-bench BEFORE PRIVATE ${GRIDFOLD_CCCL_INCLUDE})
  target_compile_definitions(gridfold-bench PRIVATE GRIDFOLD_BENCH_CUDA)
  target_include_directories(gridfold-bench PRIVATE ../examples)
  target_link_libraries(gridfold-bench PRIVATE gridfold::device gridfold_bench_nested CUDA::cublas CUDA::cusparse)

  # Apart, so that the peers are not compiled as relocatable code.
  add_library(gridfold_bench_nested STATIC strategies.cu)
  target_link_libraries(gridfold_bench_nested PRIVATE gridfold::nested gridfold::gridfold)
  set_target_properties(gridfold_bench_nested PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
endif()
