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
