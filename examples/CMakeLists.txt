add_executable(gridfold-demo demo.cpp)
target_link_libraries(gridfold-demo PRIVATE gridfold::gridfold gridfold_device_copy)

add_executable(first_sum first_sum.cpp)
target_link_libraries(first_sum PRIVATE gridfold::gridfold)

if(GRIDFOLD_CUDA)
  add_executable(own_operator own_operator.cu)
  target_link_libraries(own_operator PRIVATE gridfold::device)
endif()
