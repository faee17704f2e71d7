# The two programs of each CMake consumer, linked with the given targets.
function(add_programs suffix cairn crash)
  add_executable(traces${suffix} ../traces.c)
  target_link_libraries(traces${suffix} PRIVATE ${cairn})
  add_executable(crashes${suffix} ../crashes.c)
  target_link_libraries(crashes${suffix} PRIVATE ${crash})
endfunction()
