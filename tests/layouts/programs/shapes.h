/* What both of the sample's files compile, so that dwz has something to share. */
#pragma once

struct shape {
    int width, height, depth;
    const char *label;
    struct shape *parent, *first_child, *next_sibling;
};

int measure(struct shape *shape);
int report(int size);

static inline __attribute__((always_inline)) int area(struct shape *shape)
{
    return report(shape->width * shape->height) + 1; /* @area */
}
