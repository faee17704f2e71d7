add_executable(generate_try_program generator/generate.c generator/model.c generator/print.c)
set_target_properties(generate_try_program PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

cairn_shell_tests()
cairn_scenario_tests()
