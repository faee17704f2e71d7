add_executable(print_rows print_rows.c)
target_link_libraries(print_rows PRIVATE cairn_internal)
cairn_shell_tests()
