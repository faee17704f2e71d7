# 32-bit x86 with glibc, by an x86-64 gcc that has the 32-bit libraries: gcc-multilib, or
# gcc-12-multilib, which lacks the link to the kernel's asm/ headers that -idirafter stands in for.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR i686)
set(CMAKE_C_COMPILER gcc -m32 -idirafter /usr/include/x86_64-linux-gnu)
set(CMAKE_CXX_COMPILER g++ -m32 -idirafter /usr/include/x86_64-linux-gnu)
