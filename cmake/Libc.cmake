# What depends on the C library: glibc or musl.

include(CheckCSourceCompiles)
include(CheckSymbolExists)

set(CMAKE_REQUIRED_QUIET ON)
check_symbol_exists(__GLIBC__ limits.h CAIRN_HAVE_GLIBC)
if(CAIRN_HAVE_GLIBC)
  # With any other model, glibc may allocate a thread's variables on the crash path. musl never
  # does, and cannot dlopen a library that has this one.
  set(CAIRN_TLS_FLAGS -ftls-model=initial-exec)
else()
  # musl-gcc wraps a compiler for glibc. Its unwinder needs glibc's _dl_find_object, which libcairn
  # then supplies, and the index of the unwind tables, which musl-gcc does not ask the linker for.
  check_c_source_compiles("#include <unwind.h>\nint main(void) { _Unwind_Resume(0); }"
                          CAIRN_HAVE_LIBGCC_FOR_MUSL)
  if(NOT CAIRN_HAVE_LIBGCC_FOR_MUSL)
    add_compile_definitions(CAIRN_LIBGCC_IS_FOR_GLIBC)
  endif()
  set(CAIRN_LIBC_LINK_FLAGS -Wl,--eh-frame-hdr)
  add_link_options(${CAIRN_LIBC_LINK_FLAGS})
endif()
unset(CMAKE_REQUIRED_QUIET)
