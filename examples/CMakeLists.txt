# For plain C++ programs that put data on a GPU when the build has CUDA.
add_library(gridfold_device_copy INTERFACE)
target_include_directories(gridfold_device_copy INTERFACE .)
if(GRIDFOLD_CUDA)
  target_compile_definitions(gridfold_device_copy INTERFACE GRIDFOLD_WITH_CUDA)
  target_link_libraries(gridfold_device_copy INTERFACE CUDA::cudart_static)
endif()

add_executable(gridfold-demo demo.cpp)
target_link_libraries(gridfold-demo PRIVATE gridfold::gridfold gridfold_device_copy)

add_executable(first_sum first_sum.cpp)
target_link_libraries(first_sum PRIVATE gridfold::gridfold)

if(GRIDFOLD_CUDA)
  foreach(name own_operator tile_maximum mean_and_deviation halving_sum last_block conjugate_gradient rms_norm)
    add_executable(${name} ${name}.cu)
    target_link_libraries(${name} PRIVATE gridfold::device)
  endforeach()

  foreach(name batch_norm gradient_norm graph_neighbours)
    add_executable(${name} ${name}.cu)
    target_link_libraries(${name} PRIVATE gridfold::device gridfold::gridfold)
  endforeach()

  foreach(name nested_sum nested_slices)
    add_executable(${name} ${name}.cu)
    target_link_libraries(${name} PRIVATE gridfold::nested)
    set_target_properties(${name} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  endforeach()
endif()

add_executable(stream_statistics stream_statistics.cpp)
target_link_libraries(stream_statistics PRIVATE gridfold::gridfold)

if(TARGET gridfold::mpi)
  add_executable(mpi_statistics mpi_statistics.cpp)
  target_link_libraries(mpi_statistics PRIVATE gridfold::mpi)
endif()
