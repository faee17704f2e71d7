cairn_scenario_tests()
cairn_shell_tests()
