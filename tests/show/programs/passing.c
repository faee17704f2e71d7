/* Arguments and results of every class of the calling conventions. */
#include <complex.h>
#include <stdarg.h>
#include <stdbool.h>

struct point { int x, y; };
struct mixed { double real; long whole; };
struct floats { float a, b, c; };
struct big { long a, b, c; };
struct __attribute__((packed)) tight { char tag; int number; };
struct extended { long double only; };
enum colour { RED, GREEN };

char next(char c) { return (char)(c + 1); }
bool is_green(enum colour c) { return c == GREEN; }
long long wide(short s, long long n) { return n * s; }
float half(float x) { return x / 2; }
double mean(double a, int n, double b) { return (a + b) / n; }
long double third(int n, long double x) { return x / n; }
double complex conjugate(double complex z) { return ~z; }
struct point flip(struct point p) { return (struct point){p.y, p.x}; }
struct mixed same(struct mixed m) { return m; }
struct floats turn(struct floats f) { return (struct floats){f.b, f.c, f.a}; }
struct big grow(int by, struct big b) { b.c += by; return b; }
struct tight pack(struct tight t) { return t; }
struct extended extend(struct extended e) { return e; }
const char *rest(const char *text) { return text + 1; }
int apply(char (*function)(char)) { return function('a'); }

int many(int a, int b, int c, int d, int e, struct mixed f, struct point g, char h)
{
    return a + b + c + d + e + g.x + h; // a = 1; f = {0.5, 6}; g = {7, 8}; h = '\t'
}

int sum(int count, ...)
{
    va_list all;
    va_start(all, count);
    int total = 0;
    while (count--)
        total += va_arg(all, int);
    va_end(all);
    return total; // total = 36
}

double old_style(x, n) float x; int n; { return x * n; }

int main(void)
{
    struct point partial;
    char typed[8];
    partial.x = 1;
    typed[0] = 'o', typed[1] = 'k';
    next('a');                          // call: next(97 'a') = 98 'b'
    is_green(GREEN);                    // call: is_green(GREEN) = true
    wide(-2, 5000000000);               // call: wide(-2, 5000000000) = -10000000000
    half(0.5F);                         // call: half(0.5) = 0.25
    mean(1.5, 2, 3.5);                  // call: mean(1.5, 2, 3.5) = 2.5
    third(4, 1);                        // call: third(4, 1) = 0.25
    conjugate(1 + 2 * I);               // call: conjugate(1 + 2i) = 1 + -2i
    flip((struct point){1, 2});         // call: flip({x = 1, y = 2}) = {x = 2, y = 1}
    flip(partial);                      // call: flip({x = 1, y = ?}) = {x = ?, y = 1}
    same((struct mixed){0.5, 3});       // call: same({real = 0.5, whole = 3}) = {real = 0.5, whole = 3}
    turn((struct floats){1, 2, 3});     // call: turn({a = 1, b = 2, c = 3}) = {a = 2, b = 3, c = 1}
    grow(4, (struct big){1, 2, 3});     // call: grow(4, {a = 1, b = 2, c = 3}) = {a = 1, b = 2, c = 7}
    pack((struct tight){'t', 5});       // call: pack({tag = 116 't', number = 5}) = {tag = 116 't', number = 5}
    extend((struct extended){1.5});     // call: extend({only = 1.5}) = {only = 1.5}
    rest("text");                       // call: rest(0x "text") = 0x "ext"
    rest(typed);                        // call: rest(0x "ok") = 0x "k"
    apply(next);                        // call: apply(0x <next>) = 98
    sum(8, 1, 2, 3, 4, 5, 6, 7, 8);     // call: sum(8) = 36
    old_style(1.5F, 3);                 // call: old_style(1.5, 3) = 4.5
    many(1, 2, 3, 4, 5, (struct mixed){0.5, 6}, (struct point){7, 8}, '\t');
    // call: many(1, 2, 3, 4, 5, {real = 0.5, whole = 6}, {x = 7, y = 8}, 9 '\t') = 31
    return 0;
}
