foreach(tool IN ITEMS damage name_at)
  add_executable(${tool} ${tool}.c)
  target_include_directories(${tool} PRIVATE ../unit)
  target_link_libraries(${tool} PRIVATE cairn_internal)
endforeach()

cairn_shell_tests()
