/* Preloaded into debuginfod, which has no option for its address and would listen on all. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    struct sockaddr_in6 local;
    if (address.__sockaddr__->sa_family == AF_INET6) {
        local = *address.__sockaddr_in6__;
        local.sin6_addr = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
        return (int)syscall(SYS_bind, fd, &local, sizeof local);
    }
    if (address.__sockaddr__->sa_family == AF_INET) {
        struct sockaddr_in narrow = *address.__sockaddr_in__;
        narrow.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return (int)syscall(SYS_bind, fd, &narrow, sizeof narrow);
    }
    return (int)syscall(SYS_bind, fd, address.__sockaddr__, size);
}
