/* lua_host JOB THREADS DEPTH COUNT: each thread goes DEPTH calls deep in Debian's Lua, by ways of
 * its own. There the last one does the job COUNT times, and the others sleep. Under -DPEER the
 * jobs use libbacktrace and stdio in place of cairn. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef PEER
#include <backtrace.h>

static void print_stack(void)
{
    static struct backtrace_state *state;
    if (!state)
        state = backtrace_create_state(NULL, 1, NULL, NULL);
    char text[BUFSIZ];
    setvbuf(stderr, text, _IOFBF, sizeof text);
    backtrace_print(state, 0, stderr);
    setvbuf(stderr, NULL, _IONBF, 0);
}
#define LOG(format, ...) fprintf(stderr, "[%s] " format "\n", __func__, __VA_ARGS__)
#else
#include <cairn.h>

#define print_stack() cairn_print_stack(STDERR_FILENO)
#define LOG cairn_log
#endif

static const char script[] = "local bottom, depth, seed = ...\n"
                             "local function down(left)\n"
                             "  if left == 0 then return bottom() end\n"
                             "  local function on() down(left - 1) end\n"
                             "  seed = (seed * 1103515245 + 12345) % 2147483648\n"
                             "  local way = seed // 65536 % 4\n"
                             "  if way == 0 then assert(pcall(on))\n"
                             "  elseif way == 1 then string.gsub('x', 'x', on)\n"
                             "  elseif way == 2 then table.sort({1, 2}, on)\n"
                             "  else local _ = setmetatable({}, {__index = on}).field end\n"
                             "end\n"
                             "down(depth)";

static const char *job;
static long depth, count;
static pthread_barrier_t arrived;

static int sleep_there(lua_State *lua)
{
    (void)lua;
    pthread_barrier_wait(&arrived);
    for (;;)
        pause();
}

static int do_job(lua_State *lua)
{
    pthread_barrier_wait(&arrived);
    for (long i = 0; i < count; i++) {
        if (strcmp(job, "trace") == 0)
            print_stack();
        else if (strcmp(job, "log") == 0)
            LOG("request %ld of %s took %d us", i, job, lua_gettop(lua));
        else if (strcmp(job, "crash") == 0)
            lua_settop(NULL, 0);
    }
    if (strcmp(job, "sleep") == 0 && puts("ready") >= 0 && fflush(stdout) == 0)
        for (;;)
            pause();
    exit(EXIT_SUCCESS);
}

static void *descend(void *seed)
{
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    luaL_loadstring(lua, script);
    lua_pushcfunction(lua, seed ? sleep_there : do_job);
    lua_pushinteger(lua, depth);
    lua_pushinteger(lua, (lua_Integer)(size_t)seed);
    lua_call(lua, 3, 0);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return EXIT_FAILURE;
    job = argv[1];
    size_t threads = strtoul(argv[2], NULL, 10);
    depth = strtol(argv[3], NULL, 10);
    count = strtol(argv[4], NULL, 10);
    pthread_barrier_init(&arrived, NULL, (unsigned)threads);
    while (--threads)
        if (pthread_create(&(pthread_t){0}, NULL, descend, (void *)threads) != 0)
            abort();
    descend(NULL);
    return EXIT_FAILURE;
}
