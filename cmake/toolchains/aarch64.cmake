# AArch64 with glibc, by Debian's and Ubuntu's gcc-aarch64-linux-gnu.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# Other libraries are Debian's arm64 packages: installed, or unpacked in the folder CAIRN_PACKAGES
# by scripts/unpack-packages.sh.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CAIRN_PACKAGES)
list(APPEND CMAKE_PREFIX_PATH ${CAIRN_PACKAGES}/usr)
set(ENV{PKG_CONFIG_LIBDIR} ${CAIRN_PACKAGES}/usr/lib/aarch64-linux-gnu/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CAIRN_PACKAGES}")
