cmake_minimum_required(VERSION 3.21)
project(consumer C)
include(../programs.cmake)

include(FetchContent)
FetchContent_Declare(cairn GIT_REPOSITORY ${CAIRN_URL} GIT_TAG main)
FetchContent_MakeAvailable(cairn)
add_programs("" cairn::cairn cairn::crash)
add_programs(-static cairn::cairn_static cairn::crash_static)
