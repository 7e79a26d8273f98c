#include "core/plan/packings.h"

#include "core/ir/constant.h"

#include <string.h>

static nn_key packed_weights(const nninfer_node *node, const nn_choice *choice) {
    for (size_t i = 0; i < NNINFER_MAX_PACKED; i++)
        if (choice->plan.packed_bytes[i])
            return nn_constant_key(node->inputs[i]);
    return (nn_key){0};
}

nn_packing nn_packing_of(const nninfer_node *node, const nn_choice *choice) {
    return (nn_packing){NULL, packed_weights(node, choice), *choice};
}

static bool pack_alike(const nn_choice *a, const nn_choice *b) {
    bool alike = a->stage->pack == b->stage->pack &&
                 !memcmp(a->plan.packed_bytes, b->plan.packed_bytes, sizeof a->plan.packed_bytes);
    for (size_t i = 0; i < NNINFER_MAX_KNOBS; i++)
        alike &= !(a->stage->layout_knobs >> i & 1) || a->plan.knobs[i] == b->plan.knobs[i];
    return alike;
}

/* Whether the list has this packing, and through `known` any of these weights. */
static bool find(const nn_packing *list, nn_key weights, const nn_choice *choice, bool *known) {
    for (*known = false; list; list = list->next) {
        if (!nn_key_equal(list->weights, weights))
            continue;
        *known = true;
        if (pack_alike(&list->choice, choice))
            return true;
    }
    return false;
}

nninfer_status nn_packings_add(nn_arena *arena, nn_packing packing, const nn_packing **list) {
    bool known = false;
    if (find(*list, packing.weights, &packing.choice, &known))
        return NNINFER_OK;
    packing.next = *list;
    const nn_packing *added = nn_arena_copy(arena, &packing, 1, sizeof packing);
    if (!added)
        return NNINFER_ERROR_MEMORY;
    *list = added;
    return NNINFER_OK;
}

bool nn_packings_allow(const nn_packing *list, const nninfer_node *node, const nn_choice *choice) {
    bool known = false;
    return !list || find(list, packed_weights(node, choice), choice, &known) || !known;
}
