file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(cairn_objects OBJECT ${sources})
target_include_directories(cairn_objects PUBLIC . ../include)
set_target_properties(cairn_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
# Lazy binding and dynamic thread-local storage would enter the loader on the crash path.
target_compile_options(cairn_objects PRIVATE
  -fno-plt -ftls-model=initial-exec -fno-lto -fasynchronous-unwind-tables)

# The library with its inner names still visible, for the command and the unit tests.
add_library(cairn_internal STATIC $<TARGET_OBJECTS:cairn_objects>)
target_include_directories(cairn_internal PUBLIC . ../include)

add_library(cairn SHARED $<TARGET_OBJECTS:cairn_objects>)
add_library(cairn::cairn ALIAS cairn)
target_include_directories(cairn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(cairn PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
target_link_options(cairn PRIVATE LINKER:-z,now,-z,nodelete)
