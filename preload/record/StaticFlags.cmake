# The flags that a link with libcairn-record.a should have: what interpose.c and exec.c stand in for.

set(wrapped longjmp _longjmp siglongjmp __longjmp_chk dlclose
            execl execle execlp execv execve execveat execvp execvpe fexecve
            posix_spawn posix_spawnp popen system)
list(JOIN wrapped ",--wrap=" wrap_flags)
set(CAIRN_RECORD_STATIC_FLAGS "-Wl,-u,__wrap_longjmp,-u,__wrap_execve,--wrap=${wrap_flags}")
