/* The nodes live on the heap, so they outlive the calls that made them. */
#include <stdio.h>
#include <stdlib.h>

struct node {
    int value;
    struct node *next;
};

struct node *push(struct node *head, int value)
{
    struct node *node = malloc(sizeof *node);
    if (node == NULL)
        exit(1);
    node->value = value;
    node->next = head;
    return node;
}

int sum(const struct node *list)
{
    if (list == NULL)
        return 0;
    return list->value + sum(list->next);
}

void release(struct node *list)
{
    while (list != NULL) {
        struct node *next = list->next;
        free(list);
        list = next;
    }
}

int main(void)
{
    struct node *list = NULL;
    for (int i = 1; i <= 3; i++)
        list = push(list, 10 * i);
    printf("sum = %d\n", sum(list));
    release(list);
    return 0;
}
