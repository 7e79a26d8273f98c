#include "core/diagnose/compare.h"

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
        bool given = input && shared && shared[i];
        ports[i] = given ? shared[i] : nn_arena_alloc(arena, rows, nn_value_bytes(value));
        if (!ports[i])
            return NULL;
        if (input && !given)
            fill_random(value, rows, i + 1, ports[i]);
    }
    return ports;
}

void nn_comparison_add(nn_comparison *sums, nninfer_type type, int64_t count, const void *got,
                       const void *expected) {
    sums->count += count;
    for (int64_t i = 0; i < count; i++) {
        double a = nninfer_get_real(type, got, i), b = nninfer_get_real(type, expected, i);
        if (!nn_is_real(type)) {
            sums->differing +=
                nninfer_get_integer(type, got, i) != nninfer_get_integer(type, expected, i);
        } else if (isfinite(a) && isfinite(b)) {
            sums->difference += (a - b) * (a - b);
            sums->norm += b * b;
        } else if (a != b && !(isnan(a) && isnan(b))) {
            sums->difference = INFINITY;
        }
    }
}

nn_verdict nn_comparison_verdict(const nn_comparison *sums, nninfer_type type,
                                 nninfer_precision precision) {
    if (nn_is_real(type)) {
        /* A device may flush the smallest numbers to zero. */
        double error = sqrt(sums->difference) / fmax(sqrt(sums->norm), 1e-30);
        bool half = nn_type_size(type) < sizeof(float);
        return (nn_verdict){error, error <= nn_tolerance(half ? NNINFER_PRECISION_F16 : precision)};
    }
    /* With fewer bits, a near tie between two classes may fall the other way. */
    int64_t allowed = precision == NNINFER_PRECISION_F32 ? 0 : nninfer_ceil_div(sums->count, 100);
    return (nn_verdict){(double)sums->differing / (double)nninfer_max(sums->count, 1),
                        sums->differing <= allowed};
}

nn_verdict nn_compare(const nninfer_value *value, size_t rows, const void *got,
                      const void *expected, nninfer_precision precision) {
    nn_comparison sums = {0};
    nn_comparison_add(&sums, value->type, value->count * (int64_t)rows, got, expected);
    return nn_comparison_verdict(&sums, value->type, precision);
}
