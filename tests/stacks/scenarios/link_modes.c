/* Every kind of executable, from every linker, gives the same trace. */
// sources: parts/chain.h
// variant: -fuse-ld=bfd -pie
// variant: -fuse-ld=bfd -no-pie -Wl,-z,noseparate-code,--build-id=none
// variant: -fuse-ld=bfd -static
// variant: -fuse-ld=bfd -static-pie
// variant: -fuse-ld=gold -pie
// variant: -fuse-ld=gold -static
// variant: -fuse-ld=lld -pie -Wl,-z,max-page-size=0x200000
// variant: -fuse-ld=lld -no-pie
// variant: -fuse-ld=lld -static-pie
// skip(i386): even an empty program crashes when lld 14 links it so
// variant: -fuse-ld=mold -pie
// variant: -fuse-ld=mold -static
// never: ^incomplete
// frames(glibc): inner < [middle] < outer < main < ... < _start@* < END
// frames(musl): inner < [middle] < outer < main < * < * < END
#include "parts/chain.h"

int main(void)
{
    KEEP(outer()); /* @main */
    return 0;
}
