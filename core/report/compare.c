#include "core/report/compare.h"

#include "core/base/random.h"

#include <math.h>

/* Integers are 0 or 1, which suits masks and the indices of any table with two rows. */
static void fill_random(const nninfer_value *value, size_t rows, uint64_t seed, void *data) {
    for (int64_t i = 0; i < value->count * (int64_t)rows; i++) {
        double random = nn_random(&seed);
        nninfer_set_real(value->type, data, i,
                         nn_is_real(value->type) ? 2 * random - 1 : random > 0.5);
    }
}

void **nn_ports_make(nn_arena *arena, const nn_steps *steps, size_t rows, void *const *shared) {
    void **ports = NN_NEW(arena, void *, steps->port_count);
    for (size_t i = 0; ports && i < steps->port_count; i++) {
        const nninfer_value *value = &steps->ports[i]->base;
        bool input = i < steps->input_count;
        ports[i] = input && shared ? shared[i] : nn_arena_alloc(arena, rows, nn_value_bytes(value));
        if (!ports[i])
            return NULL;
        if (input && !shared)
            fill_random(value, rows, i + 1, ports[i]);
    }
    return ports;
}

double nn_relative_error(const nninfer_value *value, size_t rows, const void *got,
                         const void *expected) {
    double difference = 0, norm = 0;
    for (int64_t i = 0; i < value->count * (int64_t)rows; i++) {
        double a = nninfer_get_real(value->type, got, i);
        double b = nninfer_get_real(value->type, expected, i);
        if (!nn_is_real(value->type)) {
            if (nninfer_get_integer(value->type, got, i) !=
                nninfer_get_integer(value->type, expected, i))
                return INFINITY;
        } else if (isfinite(a) && isfinite(b)) {
            difference += (a - b) * (a - b);
            norm += b * b;
        } else if (a != b && !(isnan(a) && isnan(b))) {
            return INFINITY;
        }
    }
    /* A device may flush the smallest numbers to zero. */
    return sqrt(difference) / fmax(sqrt(norm), 1e-30);
}
