if(NOT TARGET cairn_command)
  message(FATAL_ERROR "The tests need the cairn command")
endif()

add_executable(cli_sample sample.c ${PROJECT_SOURCE_DIR}/cli/main.c)
target_link_libraries(cli_sample PRIVATE cairn_cli)

cairn_shell_tests()
