# The flags that a link with libcairn-record.a should have. interpose.c has the same list.

set(wrapped longjmp _longjmp siglongjmp __longjmp_chk dlclose)
list(JOIN wrapped ",--wrap=" wrap_flags)
set(CAIRN_RECORD_STATIC_FLAGS "-Wl,-u,__wrap_longjmp,--wrap=${wrap_flags}")
