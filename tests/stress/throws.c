/* Makes ThreadSanitizer show its idea of the stack, after some throws. */
#include <cairn.h>

#include <pthread.h>

CAIRN_ERROR_TYPE(test_error, cairn_any_error);

static volatile int failures;

__attribute__((noinline)) static void fail(void)
{
    CAIRN_THROW(test_error, "number %d", ++failures);
}

CAIRN_CATCHES int main(void)
{
    for (int i = 0; i < 3; i++) {
        CAIRN_TRY {
            fail();
        }
        CAIRN_CATCH(test_error, error) {
        }
        CAIRN_END;
    }
    static pthread_mutex_t never_locked = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_unlock(&never_locked);
    return failures;
}
