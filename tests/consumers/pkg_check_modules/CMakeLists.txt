cmake_minimum_required(VERSION 3.21)
project(consumer C)
include(../programs.cmake)

find_package(PkgConfig REQUIRED)
pkg_check_modules(cairn REQUIRED IMPORTED_TARGET cairn)
pkg_check_modules(crash REQUIRED IMPORTED_TARGET cairn-crash)
add_programs("" PkgConfig::cairn PkgConfig::crash)

add_programs(-static "${cairn_STATIC_LDFLAGS};-static" "${crash_STATIC_LDFLAGS};-static")
target_include_directories(traces-static PRIVATE ${cairn_INCLUDE_DIRS})
