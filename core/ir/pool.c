#include "core/ir/pool.h"

#include "core/base/error.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef struct nn_pooled {
    struct nn_pooled *next;
    void *data;
    size_t bytes;
} pooled;

static size_t list_for(const nn_value *constant) {
    return XXH3_64bits(constant->owned, nn_value_bytes(&constant->base)) % NN_POOL_LISTS;
}

static void borrow_from(const pooled *list, nn_value *constant) {
    size_t bytes = nn_value_bytes(&constant->base);
    while (list && (list->bytes != bytes || memcmp(list->data, constant->owned, bytes) != 0))
        list = list->next;
    if (!list)
        return;
    free(constant->owned);
    constant->owned = NULL;
    constant->base.data = list->data;
}

void nn_pool_borrow(const nn_pool *pool, nn_value *constant) {
    borrow_from(pool->lists[list_for(constant)], constant);
}

/* Equal constants get one address, by which devices know that they hold them already. */
static nninfer_status pool_constant(nn_pool *pool, nn_value *constant) {
    pooled **list = &pool->lists[list_for(constant)];
    borrow_from(*list, constant);
    if (!constant->owned)
        return NNINFER_OK;
    pooled *added = NN_NEW(&pool->arena, pooled, 1);
    if (!added)
        return NNINFER_ERROR_MEMORY;
    *added = (pooled){*list, constant->owned, nn_value_bytes(&constant->base)};
    *list = added;
    constant->owned = NULL;
    return NNINFER_OK;
}

nninfer_status nn_pool_take(nn_pool *pool, const nninfer_graph *graph) {
    for (size_t i = 0; i < graph->value_count; i++)
        if (graph->values[i]->owned)
            NN_TRY(pool_constant(pool, graph->values[i]));
    return NNINFER_OK;
}

void nn_pool_free(nn_pool *pool) {
    for (size_t i = 0; i < NN_POOL_LISTS; i++)
        for (const pooled *constant = pool->lists[i]; constant; constant = constant->next)
            free(constant->data);
    nn_arena_free(&pool->arena);
}
