#include "shapes.h"

static inline __attribute__((always_inline)) int volume(struct shape *shape)
{
    return area(shape) * shape->depth; /* @volume */
}

__attribute__((noinline)) int measure(struct shape *shape)
{
    if (shape->parent)
        return area(shape->parent);
    return volume(shape) + 2; /* @measure */
}
