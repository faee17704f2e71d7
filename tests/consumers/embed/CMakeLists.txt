cmake_minimum_required(VERSION 3.21)
project(consumer C)
find_package(cairn 1.0 REQUIRED)

add_executable(crashes ../crashes.c)
target_link_libraries(crashes PRIVATE cairn::crash)
cairn_embed(crashes STRIP)

# All of this program, main too, is in a shared library.
add_library(traces_library SHARED ../traces.c)
set_target_properties(traces_library PROPERTIES OUTPUT_NAME traces)
target_link_libraries(traces_library PRIVATE cairn::cairn)
cairn_embed(traces_library STRIP)

file(TOUCH ${PROJECT_BINARY_DIR}/empty.c)
add_executable(traces ${PROJECT_BINARY_DIR}/empty.c)
target_link_libraries(traces PRIVATE traces_library)
