/* The heap, globals, dangling pointers and arrays of variable length. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node { int value; struct node *next; };
struct text { int length; char letters[]; };

int table[3] = {1, 2};
static const char *greeting = "a b";
int *escaped;

static void *checked_malloc(size_t size)
{
    void *block = malloc(size);
    return block; // block = &{?, ?}
}

static int count(void)
{
    static int calls = 10;
    return ++calls; // #2 calls = 11
}

static void leak_local(void)
{
    int local = 1;
    escaped = &local;
} // escaped = &frame of leak_local

static void use(int *pointer)
{
    int neighbour = 2;
    neighbour++; // pointer = &dead; escaped = &dead
}

static int grid(int rows, int columns)
{
    int before = 0;
    int cells[rows][columns]; // cells = absent
    cells[rows - 1][1] = 5;   // cells = {{?, ?, ?}, {?, ?, ?}}
    return cells[rows - 1][1] + before; // cells = {{?, ?, ?}, {?, 5, ?}}
} // call: grid(2, 3) = 5

int main(int argc, char **argv)
{
    struct node *node = malloc(sizeof *node); // table = {1, 2, 0}; greeting = "a b"; argv = &argv
    node->next = calloc(1, sizeof *node);     // node = &{?, ?}
    node->value = 3;                          // node = &{?, &{0, NULL}}
    struct node *old = node->next;
    free(node->next);
    node->next = malloc(sizeof *node);        // node = &{3, &freed}
    int *numbers = checked_malloc(8);         // node = &{3, &{?, ?}}; old = &freed
    struct node *alias = old, *fresh = node->next;
    numbers[1] = 6;                           // alias = &freed; fresh = &{?, ?}
    numbers = realloc(numbers, 4000);         // numbers = &{?, 6}
    char *copy = strdup(greeting);              // numbers = &{?, 6, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?}
    char *word = strtok(copy, " ");
    struct text *text = malloc(sizeof *text + 2); // copy = &{'a', '\000', 'b', '\000'}
    text->letters[1] = 'x';
    int *inside = &table[1];                  // text = &{?, {?, 'x'}}
    *inside = 7;
    count(), count();                         // inside = &table; table = {1, 7, 0}
    leak_local();
    use(escaped);
    grid(2, 3);
    for (int size = 1; size < 3; size++) {
        char row[size];
        row[size - 1] = 'v'; // #2 row = {?, ?}
    }
    char *line = NULL;
    size_t room;
    getline(&line, &room, fmemopen("one\n", 4, "r"));
    return 0; // line = &{'o', 'n', 'e', '\n', '\000', ?, ?, ?, ?, ?, ?, ?}
}
