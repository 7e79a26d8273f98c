/* A short transform is one dense layer. A long one is split by Cooley and Tukey's rule into short
 * ones, so all of them run on the GEMM kernels. */
#include "layers/signal/fourier.h"

#include "layers/common/axes.h"
#include "layers/dense/dense.h"

#include <inttypes.h>
#include <math.h>

/* Up to SHORT, a matrix costs less than the transposes that splitting needs. A prime cannot be
 * split, and its matrix takes 16 bytes times its square. */
enum { SHORT = 512, LARGEST_PRIME = 4096 };

/* Exact at the quarter turns, so that what should be 0 is. */
static void root_of_unity(int64_t power, int64_t length, bool inverse, double *root) {
    power %= length;
    double angle = (inverse ? 2 : -2) * M_PI * (double)power / (double)length;
    root[0] = 4 * power % length ? cos(angle) : round(cos(angle));
    root[1] = 4 * power % length ? sin(angle) : round(sin(angle));
}

/* `x` is [lines, positions, parts]. Gives the first `bins` results, and of each `parts` parts. */
static const nninfer_value *add_direct(nninfer_graph *graph, const nninfer_value *x, int64_t length,
                                       bool inverse, int64_t bins, int64_t parts) {
    int64_t positions = x->shape.dims[1], given = x->shape.dims[2];
    void *data = NULL;
    const nninfer_value *matrix = nninfer_add_blank(
        graph, NNINFER_FLOAT32, &(nninfer_shape){2, {positions * given, bins * parts}}, &data);
    for (int64_t j = 0; matrix && j < positions; j++)
        for (int64_t k = 0; k < bins; k++) {
            double root[2];
            root_of_unity(j * k, length, inverse, root);
            for (int64_t from = 0; from < given; from++)
                for (int64_t to = 0; to < parts; to++)
                    ((float *)data)[((j * given + from) * bins + k) * parts + to] =
                        (float)(from == to ? root[0]
                                : to       ? root[1]
                                           : -root[1]);
        }
    return add_unmerged(graph, dense_add_product(graph, add_merged(graph, x, 1, 3), matrix), 1,
                        bins);
}

/* Multiplies [lines, inner, outer, 2] by the roots of unity that join the two transforms. */
static const nninfer_value *add_twiddle(nninfer_graph *graph, const nninfer_value *x, int64_t inner,
                                        int64_t outer, bool inverse) {
    nninfer_shape shape = {3, {inner, outer, 2}};
    void *straight = NULL, *crossed = NULL;
    const nninfer_value *cosines = nninfer_add_blank(graph, NNINFER_FLOAT32, &shape, &straight);
    const nninfer_value *sines = nninfer_add_blank(graph, NNINFER_FLOAT32, &shape, &crossed);
    for (int64_t i = 0; sines && i < 2 * inner * outer; i++) {
        double root[2];
        root_of_unity(i / 2 / outer * (i / 2 % outer), inner * outer, inverse, root);
        ((float *)straight)[i] = (float)root[0];
        ((float *)crossed)[i] = (float)(i % 2 ? root[1] : -root[1]);
    }
    const nninfer_value *swapped = nninfer_add_node(
        graph, "slice", &x, 1,
        NNINFER_SETTINGS({"steps", .list = (const int64_t[]){1, 1, 1, -1}, .length = 4}));
    return add_binary(graph, "add", add_binary(graph, "mul", x, cosines),
                      add_binary(graph, "mul", swapped, sines));
}

static const nninfer_value *add_padded(nninfer_graph *graph, const nninfer_value *x,
                                       int64_t length) {
    if (x->shape.dims[1] == length)
        return x;
    open_shape shape = open_shape_of(x);
    shape.of[1] = NUMBER(length - x->shape.dims[1]);
    const nninfer_value *zeros = add_shaped(graph, "expand", nninfer_add_scalar(graph, 0), &shape);
    return nninfer_add_node(graph, "concat", NNINFER_INPUTS(x, zeros),
                            NNINFER_SETTINGS({"axis", 1}));
}

/* As add_direct, for any length. */
// NOLINTNEXTLINE(misc-no-recursion): each level takes the square root of the length
static const nninfer_value *add_transform(nninfer_graph *graph, const nninfer_value *x,
                                          int64_t length, bool inverse, int64_t bins,
                                          int64_t parts) {
    int64_t inner = (int64_t)sqrt((double)length);
    while (length % inner)
        inner--;
    if (!x)
        return NULL;
    if (length <= SHORT || (inner == 1 && length <= LARGEST_PRIME))
        return add_direct(graph, x, length, inverse, bins, parts);
    if (inner == 1)
        return nninfer_graph_fail(
            graph, "a length with the prime factor %" PRId64 " is not supported; the largest is %d",
            length, LARGEST_PRIME);
    int64_t outer = length / inner;
    nninfer_size lines = nninfer_size_of(x, 0);
    x = add_permuted(graph, add_unmerged(graph, add_padded(graph, x, length), 1, outer), "0213");
    x = add_transform(graph, add_merged(graph, x, 0, 2), outer, inverse, outer, 2);
    x = add_shaped(graph, "reshape", x, &(open_shape){4, {lines, {inner}, {outer}, {2}}});
    x = add_permuted(graph, add_twiddle(graph, x, inner, outer, inverse), "0213");
    int64_t kept = nninfer_ceil_div(bins, outer);
    x = add_transform(graph, add_merged(graph, x, 0, 2), inner, inverse, kept, parts);
    x = add_shaped(graph, "reshape", x, &(open_shape){4, {lines, {outer}, {kept}, {parts}}});
    return add_part(graph, add_merged(graph, add_permuted(graph, x, "0213"), 1, 3), 1, 0, bins);
}

/* Each bin of a one-sided spectrum but the first and the middle one stands for its mirror image
 * too. */
static const nninfer_value *add_inverse_scale(nninfer_graph *graph, int64_t bins,
                                              fourier transform) {
    void *data = NULL;
    const nninfer_value *scale =
        nninfer_add_blank(graph, NNINFER_FLOAT32, &(nninfer_shape){2, {bins, 1}}, &data);
    for (int64_t k = 0; scale && k < bins; k++)
        ((float *)data)[k] = (transform.onesided && 2 * k % transform.length ? 2.0F : 1.0F) /
                             (float)transform.length;
    return scale;
}

const nninfer_value *fourier_add(nninfer_graph *graph, const nninfer_value *x, fourier transform) {
    if (!x)
        return NULL;
    int axis = x->shape.rank - 2;
    int64_t length = transform.length, half = length / 2 + 1;
    int64_t parts = nninfer_size_fix(open_width(x));
    if (x->type != NNINFER_FLOAT32 || parts < 1 || parts > 2 || !x->shape.dims[axis] ||
        length < 1 || length > 1 << 28)
        return nninfer_graph_fail(
            graph, "it cannot take a transform of length %" PRId64 " of %s %s", length,
            nninfer_type_name(x->type), nninfer_shape_text(&x->shape).text);
    bool to_real = transform.onesided && transform.inverse;
    int64_t taken = nninfer_size_fix(
        nninfer_size_min(nninfer_size_of(x, axis), NUMBER(to_real ? half : length)));
    open_shape shape = open_shape_of(x);
    shape.of[axis] = NUMBER(transform.onesided && !transform.inverse ? half : length);
    shape.of[axis + 1] = NUMBER(to_real ? 1 : 2);
    x = add_part(graph, add_merged(graph, x, 0, axis), 1, 0, taken);
    if (transform.inverse)
        x = add_binary(graph, "mul", x, add_inverse_scale(graph, taken, transform));
    x = add_transform(graph, x, length, transform.inverse, shape.of[axis].value,
                      shape.of[axis + 1].value);
    return add_shaped(graph, "reshape", x, &shape);
}
