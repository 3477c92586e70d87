gridfold_require_text_libraries()

add_executable(gridfold-bench cpu.cpp main.cpp report.cpp)
target_link_libraries(gridfold-bench PRIVATE gridfold::gridfold CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)

if(GRIDFOLD_CUDA)
  set(GRIDFOLD_CCCL_INCLUDE "" CACHE PATH "The folder with cub/, thrust/ and cuda/ of CCCL 3.2 or newer, if the toolkit's is older")
  target_sources(gridfold-bench PRIVATE gpu.cu gpu_data.cu peers.cu)
  target_include_directories(gridfold-bench BEFORE PRIVATE ${GRIDFOLD_CCCL_INCLUDE})
  target_compile_definitions(gridfold-bench PRIVATE GRIDFOLD_BENCH_CUDA)
  target_link_libraries(gridfold-bench PRIVATE gridfold::device)
endif()
