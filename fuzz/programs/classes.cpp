// Names in namespaces, classes and lambdas, with cleanups, a catch clause and calls through the
// PLT.
void elsewhere(int);

namespace outer
{
namespace
{
struct Guard {
    __attribute__((always_inline)) ~Guard()
    {
        elsewhere(0);
    }
};
} // namespace

struct Shape {
    int draw(int width) const;
};

template <typename Job> __attribute__((always_inline)) inline int guarded(Job job)
{
    Guard guard;
    return job();
}

int Shape::draw(int width) const
{
    try {
        elsewhere(width);
    } catch (int thrown) {
        width = thrown;
    }
    return guarded([&] { return elsewhere(width), width; });
}
} // namespace outer
