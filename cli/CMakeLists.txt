gridfold_require_text_libraries()

add_executable(
  gridfold_cli
  contents.cpp describe_command.cpp file_list.cpp float8.cpp gpu_reducer.cpp input_file.cpp json_walk.cpp main.cpp
  npy.cpp print.cpp printable.cpp progress_bar.cpp safetensors.cpp shard_index.cpp summary.cpp values.cpp)
set_target_properties(gridfold_cli PROPERTIES OUTPUT_NAME gridfold)
target_link_libraries(gridfold_cli PRIVATE gridfold::gridfold CLI11::CLI11 fmt::fmt-header-only
                                           nlohmann_json::nlohmann_json)
install(TARGETS gridfold_cli)
