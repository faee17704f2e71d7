/* Crashes below an inlined call, a method and a static function. */
namespace shop
{
struct basket {
    int *volatile items = nullptr;
    __attribute__((always_inline)) void add(int price) const
    {
        *items = price; /* @add */
    }
};
} // namespace shop

__attribute__((noinline)) static void fill(const shop::basket &basket)
{
    basket.add(3); /* @fill */
    __asm__ volatile("");
}

int main()
{
    fill(shop::basket()); /* @main */
    return 0;
}
