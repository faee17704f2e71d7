# One libFuzzer program for each file in targets/, and a short run of it as a test. See run.sh.

foreach(library IN ITEMS cairn_objects cairn_cli)
  target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(fuzz_support OBJECT ${sources})
target_include_directories(fuzz_support PUBLIC .)
target_link_libraries(fuzz_support PUBLIC cairn_cli)
target_compile_definitions(fuzz_support PUBLIC PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}/programs/")
target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer
  LINKER:--wrap=mmap64,--wrap=mremap,--wrap=munmap,--wrap=mapped_file_init,--wrap=fail)

add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${name})
  set_tests_properties(fuzz.${name} PROPERTIES
    TIMEOUT 600 ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
add_dependencies(fuzzers cairn_command cairn)
