gridfold_require_text_libraries()

# The parsers, which the fuzzers share.
add_library(gridfold_formats STATIC float8.cpp json_walk.cpp npy.cpp safetensors.cpp shard_index.cpp)
target_include_directories(gridfold_formats INTERFACE .)
target_link_libraries(gridfold_formats PUBLIC gridfold::gridfold fmt::fmt-header-only nlohmann_json::nlohmann_json)

add_executable(gridfold_cli contents.cpp describe_command.cpp file_list.cpp gpu_reducer.cpp input_file.cpp main.cpp
                            print.cpp printable.cpp progress_bar.cpp summary.cpp values.cpp)
set_target_properties(gridfold_cli PROPERTIES OUTPUT_NAME gridfold)
target_link_libraries(gridfold_cli PRIVATE gridfold_formats CLI11::CLI11)
install(TARGETS gridfold_cli)
