/* Sorts with a search tree until the step limit ends it: recursion, arrays, the heap and output. */
#include <stdio.h>
#include <stdlib.h>

struct node {
    unsigned key;
    struct node *left, *right;
};

static struct node *insert(struct node *tree, unsigned key)
{
    if (!tree) {
        tree = calloc(1, sizeof *tree);
        tree->key = key;
    } else if (key < tree->key) {
        tree->left = insert(tree->left, key);
    } else {
        tree->right = insert(tree->right, key);
    }
    return tree;
}

int main(void)
{
    unsigned latest[16] = {1};
    struct node *tree = NULL;
    for (unsigned i = 1;; i++) {
        latest[i % 16] = (latest[(i - 1) % 16] * 75 + 74) % 65537;
        tree = insert(tree, latest[i % 16]);
        printf("%u\n", latest[i % 16]);
    }
}
