cmake_minimum_required(VERSION 3.21)
project(cairn VERSION 1.0.0 LANGUAGES C
        DESCRIPTION "Stack traces and crash reports for C programs")

option(CAIRN_COMMAND "Build the cairn command" ${PROJECT_IS_TOP_LEVEL})
option(CAIRN_TESTS "Build the tests, examples and benchmarks" OFF)
option(CAIRN_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
# The build folder is laid out like an installation.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
                    $<$<BOOL:${CAIRN_WERROR}>:-Werror>)

add_subdirectory(src)
if(CAIRN_COMMAND)
  add_subdirectory(cli)
endif()

if(CAIRN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
