cairn_shell_tests()
cairn_scenario_tests()
