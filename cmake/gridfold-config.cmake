include(${CMAKE_CURRENT_LIST_DIR}/cuda20.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/gridfold-targets.cmake)
