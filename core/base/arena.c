#include "core/base/arena.h"

#include "core/base/error.h"

#include <stdlib.h>
#include <string.h>

/* One block for each allocation, so that sanitizers see every boundary. */
struct nn_arena_block {
    struct nn_arena_block *next;
    max_align_t data[];
};

void *nn_arena_alloc(nn_arena *arena, size_t count, size_t size) {
    struct nn_arena_block *block = NULL;
    if (size == 0 || count <= (SIZE_MAX - sizeof *block) / size)
        block = calloc(1, sizeof *block + count * size);
    if (!block) {
        (void)NN_OUT_OF_MEMORY();
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *nn_arena_copy(nn_arena *arena, const void *source, size_t count, size_t size) {
    void *copy = nn_arena_alloc(arena, count, size);
    if (copy && count)
        memcpy(copy, source, count * size);
    return copy;
}

char *nn_arena_string(nn_arena *arena, const char *string) {
    return nn_arena_copy(arena, string, strlen(string) + 1, 1);
}

void *nn_arena_grow(nn_arena *arena, void *array, size_t count, size_t size) {
    if (count & (count - 1)) /* capacities are powers of two */
        return array;
    void *larger = nn_arena_alloc(arena, count ? 2 * count : 1, size);
    if (larger && count)
        memcpy(larger, array, count * size);
    return larger;
}

void nn_arena_free(nn_arena *arena) {
    while (arena->blocks) {
        struct nn_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}
