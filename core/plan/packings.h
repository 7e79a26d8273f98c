/* The ways in which a device already holds weights, so that a plan can keep to them. */
#ifndef NN_PLAN_PACKINGS_H
#define NN_PLAN_PACKINGS_H

#include "core/codegen/region.h"

/* A list that grows only at its head, so any part of it may be read without a lock. */
typedef struct nn_packing {
    const struct nn_packing *next;
    const nninfer_node *node;
    const nn_choice *choice;
} nn_packing;

/* Adds those of a region's stages that pack weights in a new way. */
nninfer_status nn_packings_add(nn_arena *arena, const nn_region *region, const nn_packing **list);

/* False if the list has the node's weights, but only packed in other ways. */
bool nn_packings_allow(const nn_packing *list, const nninfer_node *node, const nn_choice *choice);

#endif
