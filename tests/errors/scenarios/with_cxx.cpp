/* Errors through C++ frames, and C++ exceptions through try blocks. */
// skip(musl): musl-tools has no C++ library
// before: $CC -xc $CFLAGS -fexceptions -I"$SOURCE_DIR/include" -c "$HERE/parts/c_frames.c"
// flags: c_frames.o
// output: ^passed$
#include "expect.h"

extern "C" void try_in_c(void (*body)(void), void (*report)(const char *event));

struct noted {
    const char *event;
    ~noted()
    {
        note(event);
    }
};

NOT_INLINED static void fail()
{
    noted inner{"inner"};
    CAIRN_THROW(io_error, "caught");
}

static void past_destructors()
{
    noted outer{"outer"};
    try {
        fail();
    } catch (int) {
        note("int");
    }
}

static void past_catch_all()
{
    try {
        fail();
    } catch (...) {
        note("all");
        throw;
    }
}

static void into_catch_all()
{
    CAIRN_DEFER(note, "later");
    try {
        fail();
    } catch (...) {
        note("swallowed");
    }
}

static void out_of_cxx_handler()
{
    try {
        throw noted{"exception"};
    } catch (const noted &) {
        fail();
    }
}

static void throw_cxx()
{
    throw 7;
}

CAIRN_CATCHES static void try_in_cxx()
{
    CAIRN_TRY {
        noted local{"local"};
        try {
            fail();
        } catch (int) {
        }
    }
    CAIRN_CATCH(io_error, e) {
        noted handler{"handler"};
        throw_cxx();
    }
    CAIRN_END;
}

int main()
{
    try_in_c(past_destructors, note);
    EXPECT_EVENTS("inner outer deferred caught");
    try_in_c(past_catch_all, note);
    EXPECT_EVENTS("inner all deferred caught");
    try_in_c(into_catch_all, note);
    EXPECT_EVENTS("inner swallowed later deferred");
    try_in_c(out_of_cxx_handler, note);
    EXPECT_EVENTS("inner exception deferred caught");
    try {
        try_in_c(throw_cxx, note);
    } catch (int) {
        EXPECT_EVENTS("deferred");
    }
    try {
        try_in_cxx();
    } catch (int) {
        EXPECT_EVENTS("inner local handler");
    }
    try_in_c(fail, note);
    EXPECT_EVENTS("inner deferred caught");
    EXPECT(cairn_recursion_depth() == 0);
    puts("passed");
}
