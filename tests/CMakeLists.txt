gridfold_require(GTest 1.11 google/googletest v1.15.2)
find_library(GMP_LIBRARY gmp REQUIRED)
find_library(GMPXX_LIBRARY gmpxx REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)

add_library(gridfold_test_support STATIC support/memory.cpp support/oracle.cpp support/patterns.cpp
                                         support/contract.cpp groups/problem.cpp)
target_include_directories(gridfold_test_support PUBLIC . ../src)
target_link_libraries(gridfold_test_support PUBLIC gridfold::gridfold GTest::gmock GTest::gtest_main ${MPFR_LIBRARY}
                                                   ${GMPXX_LIBRARY} ${GMP_LIBRARY})
target_compile_options(gridfold_test_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)

# The tests that every back end must pass. A program that links them says which back ends it has.
add_library(gridfold_contract OBJECT known_faults_test.cpp nist_test.cpp property_test.cpp)
target_link_libraries(gridfold_contract PUBLIC gridfold_test_support)

include(GoogleTest)
function(gridfold_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 tests ALONE "" "")
  add_executable(${name} ${tests_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE gridfold_test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES RUN_SERIAL ${tests_ALONE})
endfunction()

gridfold_test_program(gridfold-test arguments_test.cpp backends.cpp cpu_test.cpp long_arrays_test.cpp plan_test.cpp
                      round_test.cpp running_sum_test.cpp support/host_lanes.cpp
                      groups/api_test.cpp groups/cpu_test.cpp groups/plan_test.cpp
                      groups/property_test.cpp)
target_link_libraries(gridfold-test PRIVATE gridfold_contract)

add_library(gridfold_test_stream OBJECT accumulator/stream.cpp)
target_link_libraries(gridfold_test_stream PUBLIC gridfold_test_support)
gridfold_test_program(gridfold-test-accumulator accumulator/api_test.cpp accumulator/property_test.cpp)
target_link_libraries(gridfold-test-accumulator PRIVATE gridfold_test_stream)

# tests/python/test_ranks.py runs it under mpirun.
if(TARGET gridfold::mpi)
  add_executable(gridfold-test-mpi accumulator/mpi_test.cpp)
  target_link_libraries(gridfold-test-mpi PRIVATE gridfold_test_stream gridfold::mpi)
endif()

if(GRIDFOLD_CUDA)
  target_sources(gridfold-test-accumulator PRIVATE accumulator/streams_test.cu)
  target_link_libraries(gridfold-test-accumulator PRIVATE gridfold::device)
  if(TARGET gridfold::nccl)
    target_compile_definitions(gridfold-test-accumulator PRIVATE GRIDFOLD_TEST_NCCL)
    target_link_libraries(gridfold-test-accumulator PRIVATE gridfold::nccl)
  endif()

  target_compile_definitions(gridfold_test_support PRIVATE GRIDFOLD_TEST_CUDA)
  target_link_libraries(gridfold_test_support PUBLIC CUDA::cudart_static)

  gridfold_test_program(gridfold-test-device gpu_test.cu scratch_test.cu)
  target_link_libraries(gridfold-test-device PRIVATE gridfold::device)
  target_compile_options(gridfold-test-device PRIVATE --extended-lambda)

  gridfold_test_program(gridfold-test-stress ALONE stress/crowd_test.cu stress/menu.cpp stress/recovery_test.cu)
  target_link_libraries(gridfold-test-stress PRIVATE gridfold::device)

  gridfold_test_program(gridfold-test-groups groups/gpu_test.cu)
  target_link_libraries(gridfold-test-groups PRIVATE gridfold::device)

  gridfold_test_program(gridfold-test-kernel kernel/folds_test.cu kernel/operations_test.cu kernel/stress_test.cu
                        kernel/sums_test.cu kernel/synchronisation_test.cu)
  target_link_libraries(gridfold-test-kernel PRIVATE gridfold::device)

  gridfold_test_program(gridfold-test-nested kernel/nested_test.cu kernel/strategies_test.cu)
  target_link_libraries(gridfold-test-nested PRIVATE gridfold::nested)
  set_target_properties(gridfold-test-nested PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

  gridfold_test_program(gridfold-test-fast-math fast_math_backends.cu)
  target_link_libraries(gridfold-test-fast-math PRIVATE gridfold_contract gridfold::device)
  target_compile_options(gridfold-test-fast-math PRIVATE -O3 --use_fast_math -Xcompiler=-ffast-math)
endif()
