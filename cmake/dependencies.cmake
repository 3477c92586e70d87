include(FetchContent)

# The installed package if there is one of at least `version`, and otherwise the release `tag` from its makers.
macro(gridfold_require package version repository tag)
  find_package(${package} CONFIG QUIET)
  if(NOT ${package}_FOUND OR ${package}_VERSION VERSION_LESS ${version})
    message(STATUS "gridfold: ${package} ${version} or newer is not installed; fetching ${tag}")
    FetchContent_Declare(${package} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(${package})
  endif()
endmacro()

# What the command and the benchmark read and print with.
macro(gridfold_require_text_libraries)
  gridfold_require(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
  gridfold_require(fmt 8.1 fmtlib/fmt 11.0.2)
  gridfold_require(nlohmann_json 3.10 nlohmann/json v3.11.3)
endmacro()
