add_executable(compare_table compare_table.c)
target_link_libraries(compare_table PRIVATE cairn_internal)
cairn_shell_tests()
