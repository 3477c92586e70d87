set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

foreach(part TESTS EXAMPLES CONTRIB INSTALL)
  set(HWY_ENABLE_${part} OFF CACHE BOOL "")
endforeach()
gridfold_require(hwy 1.0.3 google/highway 1.2.0)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Always shared and with hidden symbols, so that a program's own copy of an inline function, compiled with other
# flags, can never replace the library's.
add_library(gridfold SHARED check_requests.cpp version.cpp cpu/host_memory.cpp cpu/loops.cpp cpu/panel_loops.cpp
                            cpu/parts.cpp cpu/reduce.cpp cpu/reduce_groups.cpp cpu/threads.cpp)
foreach(part accumulation accumulator cpu_chunk header host_ranks saved words)
  target_sources(gridfold PRIVATE accumulator/${part}.cpp)
endforeach()
add_library(gridfold::gridfold ALIAS gridfold)
set_target_properties(gridfold PROPERTIES VERSION ${PROJECT_VERSION}
                                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(gridfold PUBLIC ${include_folders} PRIVATE .)
target_compile_features(gridfold PUBLIC cxx_std_20)
target_compile_definitions(gridfold PRIVATE GRIDFOLD_VERSION="${PROJECT_VERSION}")
target_link_libraries(gridfold PRIVATE hwy::hwy OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_link_options(gridfold PRIVATE LINKER:--exclude-libs,ALL)

# Exactness rests on each operation rounding as written, whatever flags an enclosing project sets.
target_compile_options(gridfold PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-fast-math;-ffp-contract=off>")

# The loops keep vectors in arrays, which vectors of no fixed size do not allow.
set_source_files_properties(cpu/loops.cpp cpu/panel_loops.cpp PROPERTIES
                            COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno" COMPILE_DEFINITIONS
                            "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

if(GRIDFOLD_CUDA)
  target_sources(gridfold PRIVATE gpu/prepare.cu gpu/reduce.cu)
  foreach(part feed finish merge ranks totals)
    target_sources(gridfold PRIVATE accumulator/gpu_${part}.cu)
  endforeach()
  target_compile_features(gridfold PRIVATE cuda_std_20)
  foreach(encoding float16 bfloat16 float double uint8_t uint16_t uint32_t uint64_t)
    add_library(gridfold_kernels_${encoding} OBJECT accumulator/gpu_chunk.cu gpu/group_kernels.cu gpu/kernels.cu)
    if(encoding MATCHES "^(float|double)$")
      target_sources(gridfold_kernels_${encoding} PRIVATE gpu/together.cu)
    endif()
    target_include_directories(gridfold_kernels_${encoding} PRIVATE .)
    target_compile_definitions(gridfold_kernels_${encoding} PRIVATE GRIDFOLD_ENCODING=${encoding})
    target_link_libraries(gridfold_kernels_${encoding} PRIVATE gridfold::device)
    target_compile_options(gridfold_kernels_${encoding} PRIVATE -Xfatbin=-compress-all)
    target_sources(gridfold PRIVATE $<TARGET_OBJECTS:gridfold_kernels_${encoding}>)
  endforeach()
else()
  target_sources(gridfold PRIVATE gpu/without_cuda.cpp)
endif()
