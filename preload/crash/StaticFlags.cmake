# The flags that a link with libcairn-crash.a needs. crash.c has the same list.

set(wrapped pthread_create thrd_create pthread_sigmask sigprocmask sigaction
            chroot setuid seteuid setreuid setresuid)
list(JOIN wrapped ",--wrap=" wrap_flags)
set(CAIRN_CRASH_STATIC_FLAGS "-Wl,-u,cairn_crash_anchor,--wrap=${wrap_flags}")
