/* A quantised weight reaches a GEMM as float32, since its scales are folded in as the model loads.
 * This takes them out again, to follow the sum, so that the device can hold the whole numbers. */
#include "layers/cast/quantize.h"
#include "layers/common/nodes.h"
#include "layers/gemm/gemm.h"
#include "layers/shape/reshape.h"

#include <float.h>
#include <math.h>

typedef struct {
    const float *first;
    int64_t count, stride;
} unit_weights;

static bool are_multiples(unit_weights unit, float step) {
    for (int64_t i = 0; i < unit.count; i++) {
        float steps = fabsf(unit.first[i * unit.stride]) / step;
        if (!(steps < UINT8_MAX + 0.5F) ||
            fabsf(steps - (float)(int)(steps + 0.5F)) > 4 * FLT_EPSILON * steps)
            return false;
    }
    return true;
}

/* A step of which every weight is a multiple of at most 255, or 0 if there is none. */
static float find_step(unit_weights unit) {
    float least = INFINITY;
    for (int64_t i = 0; i < unit.count; i++) {
        float size = fabsf(unit.first[i * unit.stride]);
        least = size > 0 && size < least ? size : least;
    }
    least = isinf(least) ? 1 : least;
    for (int steps = 1; steps <= UINT8_MAX; steps++)
        if (are_multiples(unit, least / (float)steps))
            return least / (float)steps;
    return 0;
}

static const nninfer_value *add_steps(nninfer_graph *graph, const gemm_sizes *sizes) {
    void *data = NULL;
    const nninfer_value *steps =
        nninfer_add_blank(graph, NNINFER_FLOAT32, &(nninfer_shape){1, {sizes->n}}, &data);
    for (int64_t unit = 0; steps && unit < sizes->n; unit++) {
        float step = find_step((unit_weights){sizes->weight + unit * sizes->unit_stride, sizes->k,
                                              sizes->unit_stride == 1 ? sizes->n : 1});
        if (step < FLT_MIN)
            return NULL;
        ((float *)data)[unit] = step;
    }
    return steps;
}

void gemm_quantize_sample(nninfer_graph *graph, const nninfer_value **x,
                          const nninfer_value **weight) {
    const nninfer_value *one = nninfer_add_scalar(graph, 1),
                        *middle = nninfer_add_scalar(graph, 99);
    const nninfer_value *step = nninfer_add_scalar(graph, 0x1p-8F);
    *weight = add_dequantize(graph, add_quantize_to(graph, *weight, step, middle, NNINFER_UINT8),
                             one, middle);
    *x = add_dequantize(graph, add_quantize(graph, *x, step, middle, 0, UINT8_MAX), one, middle);
}

const nninfer_value *gemm_factor(nninfer_graph *graph, const nninfer_node *node) {
    const nninfer_value *x = node->inputs[GEMM_X], *weight = node->inputs[GEMM_WEIGHT];
    gemm_sizes sizes = gemm_sizes_of(node);
    if (!sizes.storage.was_narrow || sizes.storage.type != NNINFER_FLOAT32 ||
        weight->count != sizes.n * sizes.k || nninfer_width(node->output) != sizes.n ||
        (sizes.unit_stride != 1 && sizes.unit_stride != sizes.k))
        return NULL;
    const nninfer_value *steps = add_steps(graph, &sizes);
    if (!steps)
        return NULL;
    bool by_row = sizes.unit_stride != 1;
    nninfer_shape matrix = {2, {by_row ? sizes.n : sizes.k, by_row ? sizes.k : sizes.n}};
    const nninfer_value *whole =
        add_quantize(graph, add_reshape(graph, weight, &matrix),
                     add_reshape(graph, steps, &(nninfer_shape){1 + by_row, {sizes.n, by_row}}),
                     nninfer_add_scalar(graph, 0), -UINT8_MAX, UINT8_MAX);

    /* The input's one scale follows too, which leaves a product of integers. */
    const nninfer_node *source = made_by(x, "dequantize");
    double scale = 0;
    if (source && is_scalar(source->inputs[QUANTIZE_SCALE], &scale)) {
        const nninfer_value *one = nninfer_add_scalar(graph, 1);
        x = add_dequantize(graph, source->inputs[QUANTIZE_X],
                           add_reshape(graph, one, &source->inputs[QUANTIZE_SCALE]->shape),
                           source->inputs[QUANTIZE_ZERO_POINT]);
        steps = add_binary(graph, "mul", steps, nninfer_add_scalar(graph, (float)scale));
    }
    const nninfer_value *y = nninfer_add_node(
        graph, node->type->name, NNINFER_INPUTS(x, add_reshape(graph, whole, &weight->shape)),
        node->settings);
    y = add_binary(graph, "mul", y, steps);
    const nninfer_value *bias = node->inputs[GEMM_BIAS];
    return bias ? add_binary(graph, "add", y,
                             add_reshape(graph, bias, &(nninfer_shape){1, {sizes.n}}))
                : y;
}
