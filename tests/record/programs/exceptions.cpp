// Throws through a frame with a destructor.
namespace shop
{
volatile int sink;

struct Guard {
    __attribute__((noinline)) ~Guard()
    {
        sink = 1;
    }
};

__attribute__((noinline)) void thrower()
{
    throw 1;
}

__attribute__((noinline)) void middle()
{
    Guard guard;
    thrower();
}

__attribute__((noinline)) void after()
{
    sink = 2;
}
} // namespace shop

int main()
{
    try {
        shop::middle();
    } catch (int) {
        shop::after();
    }
}
