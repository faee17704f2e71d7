if(CAIRN_TEST_PLATFORM)
  # The others are about the command alone.
  foreach(name IN ITEMS nesting running)
    cairn_add_file_test(${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh)
  endforeach()
else()
  cairn_shell_tests()
endif()
