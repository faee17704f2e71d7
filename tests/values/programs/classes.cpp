// C++: references, base classes, templates and lambdas.
#include <string>
#include <vector>

enum class colour : signed char { red = -1, green };

struct base {
    int inherited = 1;
    static int shared;
};

struct far {
    int distant = 2;
};

struct diamond : virtual far {
};

struct empty {
};

struct widget : empty, base {
    int own = 3;

    // shows: widget::poke this = 0x* -> {<base> = {inherited = 1}, own = 3}
    // type: widget::poke count = const int &
    // shows: widget::poke count = 0x* -> 4
    // shows: widget::poke letter = 0x* -> 120 'x'
    // shows: widget::poke copy = {*_M_p = 0x* "text"*_M_string_length = 4*}
    // shows: widget::poke shade = red
    void poke(const int &count, char &&letter, std::string copy, colour shade)
    {
        *static_cast<volatile int *>(nullptr) = count + letter + int(shade);
        own = int(copy.size());
    }
};

// type: main thing = widget
// shows: main joined = {<far> = <unknown>, _vptr*}
// shows: main nothing = NULL
// shows: main member = <unknown type>
// shows: main text = 0x* u"sixteen"
// shows: main each = 5
// names: main thing joined nothing member text numbers each
int main()
{
    widget thing;
    diamond joined;
    std::nullptr_t nothing = nullptr;
    int widget::*member = &widget::own;
    const char16_t *text = u"sixteen";
    std::vector<int> numbers{5};
    for (int each : numbers)
        [&] { thing.poke(each - 1, 'x', "text", colour::red); }();
}
