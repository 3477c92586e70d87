find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS src/accumulator.cpp src/array.cpp
                    src/cpu_runner.cpp src/gpu_runner.cpp
                    src/library.cpp src/module.cpp src/operands.cpp src/question.cpp src/reduce_array.cpp
                    src/reduce_list.cpp src/results.cpp)
target_link_libraries(_core PRIVATE gridfold::gridfold)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
if(GRIDFOLD_CUDA)
  target_sources(_core PRIVATE src/cuda.cu)
  set_target_properties(_core PROPERTIES CUDA_VISIBILITY_PRESET hidden)
  target_compile_features(_core PRIVATE cuda_std_20)
else()
  target_sources(_core PRIVATE src/without_cuda.cpp)
endif()

# In a build folder, python/ is a package that works in place: links to the sources, beside the extension.
set(package ${CMAKE_CURRENT_BINARY_DIR}/gridfold)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gridfold gridfold/*)
file(MAKE_DIRECTORY ${package})
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gridfold/${source} ${package}/${source} SYMBOLIC)
endforeach()

# A wheel has the library and the command inside the package, and Highway too, which users may not have.
if(SKBUILD)
  set_property(TARGET gridfold PROPERTY VERSION)  # A wheel cannot hold links.
  set_property(TARGET gridfold PROPERTY SOVERSION)
  set_target_properties(gridfold PROPERTIES INSTALL_RPATH $ORIGIN)
  set_target_properties(gridfold_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS _core DESTINATION gridfold COMPONENT python)
  install(TARGETS gridfold_cli DESTINATION gridfold/bin COMPONENT python)
  install(TARGETS gridfold RUNTIME_DEPENDENCY_SET needed LIBRARY DESTINATION gridfold/lib COMPONENT python)
  install(RUNTIME_DEPENDENCY_SET needed PRE_INCLUDE_REGEXES libhwy PRE_EXCLUDE_REGEXES .
          LIBRARY DESTINATION gridfold/lib COMPONENT python)
  install(FILES _gridfold_command.py DESTINATION . COMPONENT python)
endif()
