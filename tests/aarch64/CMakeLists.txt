if(NOT CAIRN_TEST_PLATFORM STREQUAL aarch64)
  return()
endif()

# Its test builds it, unoptimised, as that is most of its time. bin/cairn is this machine's.
add_subdirectory(${PROJECT_SOURCE_DIR}/cli ${PROJECT_BINARY_DIR}/cli EXCLUDE_FROM_ALL)
target_compile_options(cairn_cli PRIVATE -O0 -g0)
set_target_properties(cairn_command PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/guest)

cairn_shell_tests()
