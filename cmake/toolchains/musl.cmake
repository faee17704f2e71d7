# This machine's processor with musl, by the musl-gcc of musl-tools. Where musl is the system's own
# C library, as on Alpine, no toolchain file is needed.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_HOST_SYSTEM_PROCESSOR})
set(CMAKE_C_COMPILER musl-gcc)
