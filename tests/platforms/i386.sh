# shellcheck shell=bash disable=SC2034
# 32-bit x86, run by the x86-64 kernel; see build.sh.

TAGS='i386 x86 glibc'
MULTIARCH=i386-linux-gnu
ROWS=('gcc -O2' 'clang -O0')

make_stand_ins() {
    local tool
    for tool in gcc g++ clang clang++; do
        stand_in "$tool" "$tool" -m32 -idirafter /usr/include/x86_64-linux-gnu
    done
    stand_in ld ld -m elf_i386
}
