/* What the maps of two operands share. */
#ifndef NN_LAYERS_COMMON_PAIR_H
#define NN_LAYERS_COMMON_PAIR_H

#include "layers/common/unsigned.h"

static const nninfer_operand pair_operands[] = {
    {"a", 0, "the first input"},
    {"b", 0, "the second input, broadcast with the first"},
    {0},
};

/* Defines the references NAME_real and NAME_integer, from C expressions over a and b. */
#define PAIR_REFERENCES(NAME, real, integer) \
    static double NAME##_real(const nninfer_node *node, const double *x) { \
        double a = x[0], b = x[1]; \
        return real; \
    } \
    static int64_t NAME##_integer(const nninfer_node *node, const int64_t *x) { \
        int64_t a = x[0], b = x[1]; \
        return integer; \
    }

/* Defines NAME_sizes, the same for open sizes. */
#define PAIR_SIZES(NAME, expression) \
    static nninfer_size NAME##_sizes(const nninfer_node *node, const nninfer_size *x) { \
        nninfer_size a = x[0], b = x[1]; \
        return expression; \
    }

#endif
