include(${CMAKE_CURRENT_LIST_DIR}/cuda20.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/gridfold-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/ranks.cmake)
gridfold_add_ranks(gridfold_FIND_COMPONENTS)
