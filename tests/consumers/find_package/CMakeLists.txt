cmake_minimum_required(VERSION 3.21)
project(consumer C)
include(../programs.cmake)

find_package(cairn 1.0 REQUIRED)
add_programs("" cairn::cairn cairn::crash)
add_programs(-static cairn::cairn_static cairn::crash_static)
