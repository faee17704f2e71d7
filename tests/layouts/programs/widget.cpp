// Prints one trace through members, templates and lambdas, some of which have no linkage name.
#include <cairn.h>

#define INLINED __attribute__((always_inline))

namespace ui
{
namespace
{
struct Brush {
    INLINED int stroke(int width)
    {
        cairn_print_stack(1); /* @stroke */
        return width;
    }
};
} // namespace

struct Widget {
    int draw(int width) const;
};

template <typename Job> INLINED inline int twice(Job job)
{
    return job() * 2; /* @twice */
}

__attribute__((noinline)) int Widget::draw(int width) const
{
    auto job = [&]() INLINED { return Brush().stroke(width) + 1; }; /* @job */
    return twice(job) + 1;                                          /* @draw */
}

__attribute__((noinline)) static int show(int width)
{
    return Widget().draw(width) + 1; /* @show */
}
} // namespace ui

int main(int argc, char **)
{
    return ui::show(argc) == 0; /* @main */
}
