# What find_package(cairn) loads.
include(${CMAKE_CURRENT_LIST_DIR}/cairn-targets.cmake)
