/* C++ names have their namespace and class, inlined or not, from debug data or from symbols. */
// skip(i386): libiberty is installed for this machine alone
// skip(musl): musl-tools has no C++ library
// after: strip --strip-debug -o named program
// never: _Z
// run: ./program
// frames: shop::Basket::add*@add < [shop::Basket::operator<<*@shift] <
// frames: [*shop::fill<shop::Basket>*@fill] < [(anonymous namespace)::Till::open*@open] <
// frames: (anonymous namespace)::Till::~Till*@close < shop::visit*@visit < main
// run: ./named
// frames: shop::Basket::add*@- < (anonymous namespace)::Till::~Till*@- < shop::visit*@-
#include "scenario.h"

namespace shop
{
struct Basket {
    int total = 0;
    void add(int price);

    INLINE void operator<<(int price)
    {
        KEEP(add(price)); /* @shift */
    }
};

NOINLINE void Basket::add(int price)
{
    total += price;
    SHOW_STACK(); /* @add */
}

template <typename Container> INLINE void fill(Container &container)
{
    KEEP(container << 1); /* @fill */
}
} // namespace shop

namespace
{
struct Till {
    shop::Basket basket;

    INLINE void open()
    {
        KEEP(shop::fill(basket)); /* @open */
    }

    NOINLINE ~Till()
    {
        KEEP(open()); /* @close */
    }
};
} // namespace

namespace shop
{
static NOINLINE void visit()
{
    KEEP((void)Till{}); /* @visit */
}
} // namespace shop

int main()
{
    KEEP(shop::visit()); /* @main */
    return 0;
}
