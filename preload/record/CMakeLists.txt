# libcairn-record. It holds its own copy of the unwinder, whose names libcairn does not export.

add_library(cairn_record_objects OBJECT
  arch/x86_64.c hooks.c link.c nesting.c parked.c sites.c thread.c)
add_library(cairn_record SHARED exec.c interpose.c $<TARGET_OBJECTS:cairn_record_objects>)

# As for libcairn.a, the inner names are made local.
separate_arguments(c_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
set(objects $<TARGET_OBJECTS:cairn_record_objects>)
add_custom_command(OUTPUT cairn-record.o
  COMMAND ${CMAKE_C_COMPILER} ${c_flags} -fno-lto -fno-sanitize=all -r -nostdlib
          -Wl,--force-group-allocation -o merged.o ${objects} $<TARGET_FILE:cairn_internal>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=__cyg_profile_func_*
          --keep-global-symbol=cairn_record_* merged.o cairn-record.o
  DEPENDS cairn_record_objects cairn_internal ${objects}
  BYPRODUCTS merged.o COMMAND_EXPAND_LISTS VERBATIM)
add_library(cairn_record_static STATIC interpose.c cairn-record.o)

foreach(target IN ITEMS cairn_record_objects cairn_record cairn_record_static)
  target_include_directories(${target} PRIVATE . ../../src ../../include)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
  # Optimised in every build: users' programs wait for these hooks.
  target_compile_options(${target} PRIVATE -O2 -fno-plt -ftls-model=initial-exec -fno-lto
    -fno-sanitize=all -fno-stack-protector -fasynchronous-unwind-tables -Wno-psabi)
endforeach()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(cairn_record PROPERTIES OUTPUT_NAME cairn-record EXPORT_NAME record
  VERSION ${PROJECT_VERSION} SOVERSION 1 LINK_DEPENDS ${exports})
target_link_libraries(cairn_record PRIVATE cairn_internal ${CMAKE_DL_LIBS})
target_link_options(cairn_record PRIVATE
  LINKER:-z,now,-z,nodelete,--gc-sections LINKER:--version-script=${exports})

set_target_properties(cairn_record_static PROPERTIES
  OUTPUT_NAME cairn-record EXPORT_NAME record_static)
target_compile_definitions(cairn_record_static PRIVATE CAIRN_STATIC)
target_link_options(cairn_record_static INTERFACE -pthread ${CAIRN_RECORD_STATIC_FLAGS})

foreach(name IN ITEMS record record_static)
  add_library(cairn::${name} ALIAS cairn_${name})
  target_compile_options(cairn_${name} INTERFACE -finstrument-functions)
endforeach()
