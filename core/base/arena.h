/* Memory that is freed all at once. A failed allocation sets the error message and returns NULL. */
#ifndef NN_BASE_ARENA_H
#define NN_BASE_ARENA_H

#include <stddef.h>

/* Start from {0}. */
typedef struct {
    struct nn_arena_block *blocks;
} nn_arena;

/* Zeroed. */
void *nn_arena_alloc(nn_arena *arena, size_t count, size_t size);
void *nn_arena_copy(nn_arena *arena, const void *source, size_t count, size_t size);
char *nn_arena_string(nn_arena *arena, const char *string);

/* Returns `array`, or a larger copy of it, with room for element `count`. The array must have
 * been grown this way from empty. */
void *nn_arena_grow(nn_arena *arena, void *array, size_t count, size_t size);

void nn_arena_free(nn_arena *arena);

#define NN_NEW(arena, type, count) ((type *)nn_arena_alloc((arena), (count), sizeof(type)))

#endif
