# cairn_embed(TARGET [STRIP])
# Runs `cairn embed` on a program or shared library each time that it is linked, and compiles it
# with -g. With STRIP it is then stripped, and its debug data saved beside it as NAME.debug.
function(cairn_embed target)
  cmake_parse_arguments(PARSE_ARGV 1 arg STRIP "" "")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "cairn_embed: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(FATAL_ERROR "cairn_embed: ${target} is not a program or shared library")
  endif()
  if(TARGET cairn_command AND NOT CMAKE_CROSSCOMPILING)
    set(command cairn_command)
  else()
    find_program(CAIRN_EXECUTABLE cairn HINTS ${cairn_COMMAND_DIR} NO_CMAKE_FIND_ROOT_PATH)
    if(NOT CAIRN_EXECUTABLE)
      message(FATAL_ERROR "cairn_embed needs the cairn command: install it, set CAIRN_EXECUTABLE "
                          "to its path, or build it too with -DCAIRN_COMMAND=ON")
    endif()
    set(command ${CAIRN_EXECUTABLE})
  endif()
  target_compile_options(${target} BEFORE PRIVATE -g)
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${command} embed $<$<BOOL:${arg_STRIP}>:--strip> $<TARGET_FILE:${target}>
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
