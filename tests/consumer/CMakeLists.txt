# A project that uses an installed gridfold, or fetches it from GRIDFOLD_URL.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
endif()
if(GRIDFOLD_URL)
  include(FetchContent)
  FetchContent_Declare(gridfold GIT_REPOSITORY ${GRIDFOLD_URL} GIT_TAG main)
  FetchContent_MakeAvailable(gridfold)
else()
  find_package(gridfold 0.1 REQUIRED)
endif()

add_executable(first_sum ../../examples/first_sum.cpp)
target_link_libraries(first_sum PRIVATE gridfold::gridfold)

if(CMAKE_CUDA_COMPILER)
  add_executable(own_operator ../../examples/own_operator.cu)
  target_link_libraries(own_operator PRIVATE gridfold::device)

  add_executable(nested_sum ../../examples/nested_sum.cu)
  target_link_libraries(nested_sum PRIVATE gridfold::nested)
  set_target_properties(nested_sum PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
endif()
