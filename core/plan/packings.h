/* The ways in which a device already holds weights, so that a plan can keep to them. */
#ifndef NN_PLAN_PACKINGS_H
#define NN_PLAN_PACKINGS_H

#include "core/plan/region.h"

/* It points into no graph or plan, so it may outlive them. */
typedef struct nn_packing {
    const struct nn_packing *next;
    nn_key weights; /* the first input that the stage packs; zeros if there is none */
    nn_choice choice;
} nn_packing;

nn_packing nn_packing_of(const nninfer_node *node, const nn_choice *choice);

/* Adds a copy, unless the list has one like it. */
nninfer_status nn_packings_add(nn_arena *arena, nn_packing packing, const nn_packing **list);

/* False if the list has the node's weights, but only packed in other ways. */
bool nn_packings_allow(const nn_packing *list, const nninfer_node *node, const nn_choice *choice);

#endif
