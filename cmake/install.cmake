include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gridfold)
install(TARGETS gridfold gridfold_device gridfold_nested EXPORT gridfold-targets)
install(DIRECTORY include/gridfold TYPE INCLUDE)
install(EXPORT gridfold-targets NAMESPACE gridfold:: DESTINATION ${package_folder})
write_basic_package_version_file(gridfold-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/gridfold-config.cmake cmake/cuda20.cmake cmake/ranks.cmake
              ${PROJECT_BINARY_DIR}/gridfold-config-version.cmake
        DESTINATION ${package_folder})
