# Takes the decompressors and demanglers that are installed as static archives into libcairn.
#
# Only the members that we call are taken. Their entry points become bundled_*, all their other
# names local, and their calls to malloc, sprintf and open go to src/base/bundled.c. So they work in
# a crashed process, and a program that links the same libraries sees nothing of our copies.
#
# Sets cairn_bundled_objects, which the target cairn_bundled builds.

include(CheckCSourceCompiles)
include(CMakePushCheckState)

set(bundled_archives "")
set(bundled_entries "")

# bundle(NAME ARCHIVE HEADER ENTRY_POINTS...)
function(bundle name archive header)
  option(CAIRN_WITH_${name} "Use lib${archive}.a if it is found" ON)
  if(NOT CAIRN_WITH_${name})
    return()
  endif()
  find_library(CAIRN_${name}_ARCHIVE lib${archive}.a)
  if(NOT CAIRN_${name}_ARCHIVE)
    message(STATUS "cairn: building without ${name}: no lib${archive}.a")
    return()
  endif()

  # The archive may be for another processor or C library, or unfit for a shared library.
  cmake_push_check_state(RESET)
  list(TRANSFORM ARGN PREPEND "-Wl,-u," OUTPUT_VARIABLE roots)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_FLAGS -fPIC)
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared -Wl,--exclude-libs,ALL ${roots})
  set(CMAKE_REQUIRED_LIBRARIES ${CAIRN_${name}_ARCHIVE})
  check_c_source_compiles("#include <${header}>\nint main(void) { return 0; }" CAIRN_HAVE_${name})
  cmake_pop_check_state()
  if(NOT CAIRN_HAVE_${name})
    message(STATUS "cairn: building without ${name}: cannot use ${CAIRN_${name}_ARCHIVE}")
    return()
  endif()

  target_compile_definitions(cairn_objects PRIVATE CAIRN_HAVE_${name})
  set(bundled_archives ${bundled_archives} ${CAIRN_${name}_ARCHIVE} PARENT_SCOPE)
  set(bundled_entries ${bundled_entries} ${ARGN} PARENT_SCOPE)
endfunction()

bundle(ZLIB deflate libdeflate.h
  libdeflate_alloc_decompressor libdeflate_free_decompressor libdeflate_zlib_decompress)
bundle(ZSTD zstd zstd.h ZSTD_decompress)
bundle(XZ lzma lzma.h lzma_stream_buffer_decode)
bundle(DEMANGLER iberty libiberty/demangle.h
  cplus_demangle_v3_callback rust_demangle_callback)

set(cairn_bundled_objects "")
if(bundled_archives)
  set(cairn_bundled_objects ${CMAKE_CURRENT_BINARY_DIR}/bundled.o)
  set(imports malloc calloc realloc free sprintf snprintf __sprintf_chk __snprintf_chk
              open read close ZSTD_trace_decompress_begin ZSTD_trace_decompress_end)
  # src/symbols/demangle.c has its own table, so that libiberty's safe-ctype.o is not taken.
  set(renames --redefine-sym=__wrap__sch_istable=bundled_character_classes)
  foreach(symbol IN LISTS bundled_entries imports)
    string(REGEX REPLACE "^_+" "" plain ${symbol})
    list(APPEND renames --redefine-sym=${symbol}=bundled_${plain})
  endforeach()
  list(TRANSFORM bundled_entries PREPEND -Wl,-u, OUTPUT_VARIABLE roots)
  list(TRANSFORM bundled_entries PREPEND --keep-global-symbol= OUTPUT_VARIABLE globals)
  # Two steps, since GNU's and LLVM's objcopy rename and localize in different orders.
  add_custom_command(OUTPUT ${cairn_bundled_objects}
    COMMAND ${merge_objects} -Wl,--gc-sections,--wrap=_sch_istable ${roots}
            -o members.o ${bundled_archives}
    COMMAND ${CMAKE_OBJCOPY} ${globals} members.o
    COMMAND ${CMAKE_OBJCOPY} ${renames} members.o ${cairn_bundled_objects}
    DEPENDS ${bundled_archives} BYPRODUCTS members.o VERBATIM)
endif()
add_custom_target(cairn_bundled DEPENDS ${cairn_bundled_objects})
add_dependencies(cairn_objects cairn_bundled)
