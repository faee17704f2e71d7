# shellcheck shell=bash disable=SC2034
# x86-64 with musl; see build.sh.

TAGS='x86_64 x86 musl'
ROWS=('gcc -O2' 'gcc -O0 -static')

make_stand_ins() {
    stand_in gcc musl-gcc
}
