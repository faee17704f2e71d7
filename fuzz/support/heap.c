/* The linker sends cairn's mappings here. On the heap, the sanitizer sees a read past their end, a
 * leak and a runaway size. */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 64 };

// NOLINTBEGIN(bugprone-reserved-identifier)
/* Memory that is soon reused need not be faulted in. One run frees less than this. */
const char *__asan_default_options(void)
{
    return "quarantine_size_mb=8:allocator_release_to_os_interval_ms=-1";
}

__typeof__(mmap) __wrap_mmap64;
__typeof__(mremap) __wrap_mremap;
__typeof__(munmap) __wrap_munmap;

void *__wrap_mmap64(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
    (void)hint, (void)protection;
    void *memory;
    if (!size || posix_memalign(&memory, ALIGNMENT, size) != 0)
        return MAP_FAILED;
    if (flags & MAP_ANONYMOUS)
        memset(memory, 0, size);
    else if (pread(fd, memory, size, offset) != (ssize_t)size)
        abort();
    return memory;
}

void *__wrap_mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    (void)old_size, (void)flags;
    return realloc(old, size) ?: MAP_FAILED;
}

int __wrap_munmap(void *memory, size_t size)
{
    (void)size;
    free(memory);
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier)
