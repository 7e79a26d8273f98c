/* Folds arithmetic with constants, on either side of a product, into its weight and bias. */
#include "layers/common/nodes.h"
#include "layers/product/product.h"
#include "layers/shape/reshape.h"

#include <math.h>
#include <stdlib.h>

/* Folding a shift of the input makes the products cancel against the bias, which loses as many
 * bits as the shift is larger than the data. Shifted data is taken to be near 1, as a scaler makes
 * it, so these bound the loss to a few bits: the shift, and what it adds to a unit's sum. */
static const double MAX_SHIFT = 4, MAX_SHIFT_OF_SUM = 16;
/* Scales beyond this, or its inverse, could push weights out of float32's range. */
static const double MAX_SCALE = 0x1p40;
/* The longest pattern that is compared line by line, so that a large value loads quickly. */
enum { MAX_PERIOD = 1 << 16 };

/* scale * x + shift, for one position of the last axis. */
typedef struct {
    double scale, shift;
} affine;

static affine *identities(nninfer_graph *graph, int64_t width) {
    affine *maps = malloc((size_t)width * sizeof *maps);
    if (!maps)
        nninfer_graph_out_of_memory(graph);
    for (int64_t i = 0; maps && i < width; i++)
        maps[i] = (affine){1, 0};
    return maps;
}

/* Which input of an addition, subtraction or scaling by a constant is the variable, or -1. */
static int variable_of(const nninfer_node *node) {
    if (!is_a(node, "add") && !is_a(node, "sub") && !is_a(node, "mul") && !is_a(node, "div"))
        return -1;
    int variable = node->inputs[0]->data != NULL;
    bool affine_in_it = node->inputs[1 - variable]->data && !(is_a(node, "div") && variable == 1);
    return affine_in_it && node->output->type == NNINFER_FLOAT32 &&
                   node->inputs[variable]->count == node->output->count
               ? variable
               : -1;
}

/* Whether the constant, broadcast to `whole`, is the same in each line of `width` elements. */
static bool repeats_by_line(const float *data, const nninfer_shape *whole, const int64_t *strides,
                            int64_t width) {
    int64_t period = 1;
    for (int axis = whole->rank - 1; axis >= 0; axis--)
        period = strides[axis] ? nninfer_shape_span(whole, axis, whole->rank) : period;
    if (width % period && (period % width || period > MAX_PERIOD))
        return false;
    for (int64_t i = width; i < period; i++)
        if (data[nninfer_offset(whole, strides, i)] !=
            data[nninfer_offset(whole, strides, i % width)])
            return false;
    return true;
}

/* Puts `node` in front of `maps`, unless its constant differs between lines of `width`. */
static bool prepend(const nninfer_node *node, int64_t width, affine *maps) {
    int variable = variable_of(node);
    const nninfer_shape *whole = &node->output->shape;
    const nninfer_value *constant = node->inputs[1 - variable];
    const float *data = constant->data;
    int64_t strides[NNINFER_MAX_RANK];
    nninfer_broadcast_strides(&constant->shape, whole, strides);
    if (!repeats_by_line(data, whole, strides, width))
        return false;
    bool multiplies = is_a(node, "mul"), divides = is_a(node, "div"), subtracts = is_a(node, "sub");
    for (int64_t i = 0; i < width; i++) {
        double number = data[nninfer_offset(whole, strides, i)];
        if (multiplies || divides)
            maps[i].scale *= divides ? 1 / number : number;
        else
            maps[i].shift += maps[i].scale * (subtracts && variable == 0 ? -number : number);
        if (subtracts && variable == 1)
            maps[i].scale = -maps[i].scale;
    }
    return true;
}

static bool in_range(const affine *maps, int64_t width, double max_shift) {
    for (int64_t i = 0; i < width; i++) {
        double size = fabs(maps[i].scale);
        if (!(size <= MAX_SCALE && (size == 0 || size >= 1 / MAX_SCALE) &&
              fabs(maps[i].shift) <= max_shift))
            return false;
    }
    return true;
}

static const nninfer_value *with_shape(nninfer_graph *graph, const nninfer_value *value,
                                       const nninfer_shape *shape) {
    return !value || nninfer_shape_equal(&value->shape, shape) ? value
                                                               : add_reshape(graph, value, shape);
}

/* The weight, scaled for each unit or for each input. It is copied only if it changes. */
static const nninfer_value *scale_weight(nninfer_graph *graph, const nninfer_node *product,
                                         const affine *maps, int64_t count, bool by_unit) {
    const nninfer_value *weight = product->inputs[PRODUCT_WEIGHT];
    product_sizes sizes = product_sizes_of(product);
    bool units_first = sizes.unit_stride == sizes.inputs;
    bool by_row = by_unit == units_first, changes = false;
    int64_t others = weight->count / count;
    int64_t rows = by_row ? count : others, columns = by_row ? others : count;
    for (int64_t i = 0; i < count; i++)
        changes |= maps[i].scale != 1;
    if (!changes)
        return weight;
    void *data = NULL;
    const nninfer_value *scaled = nninfer_add_blank(graph, NNINFER_FLOAT32, &weight->shape, &data);
    const float *from = weight->data;
    float *to = data;
    for (int64_t row = 0; scaled && row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            *to++ = (float)(*from++ * maps[by_row ? row : column].scale);
    return scaled;
}

/* The layer on `x` with this weight, and with its bias put through `outputs`. */
static const nninfer_value *rebuild(nninfer_graph *graph, const nninfer_node *product,
                                    const nninfer_value *x, const nninfer_value *weight,
                                    const affine *outputs, int64_t units) {
    const float *old = product_sizes_of(product).bias;
    void *data = NULL;
    const nninfer_value *bias =
        nninfer_add_blank(graph, NNINFER_FLOAT32, &(nninfer_shape){1, {units}}, &data);
    for (int64_t unit = 0; bias && unit < units; unit++)
        ((float *)data)[unit] =
            (float)(outputs[unit].scale * (old ? old[unit] : 0) + outputs[unit].shift);
    return nninfer_add_node(graph, product->type->name, NNINFER_INPUTS(x, weight, bias),
                            product->settings);
}

static const nninfer_value *fold_after(nninfer_graph *graph, const nninfer_node *node,
                                       const product_type *type) {
    const nninfer_value *source = sole_source(node->inputs[variable_of(node)]);
    const nninfer_node *product = made_by(source, type->layer.name);
    int64_t units = product ? nninfer_width(source) : 0;
    affine *maps = product ? identities(graph, units) : NULL;
    const nninfer_value *folded = NULL;
    if (maps && prepend(node, units, maps) && in_range(maps, units, MAX_SCALE))
        folded = rebuild(graph, product, product->inputs[PRODUCT_X],
                         scale_weight(graph, product, maps, units, true), maps, units);
    free(maps);
    return with_shape(graph, folded, &node->output->shape);
}

/* Sets what the inputs' shifts add to each unit. False if that would cost accuracy. */
static bool pass_shifts(const product_sizes *sizes, const affine *inputs, affine *outputs) {
    for (int64_t unit = 0; unit < sizes->units; unit++) {
        double squares = 0;
        for (int64_t input = 0; input < sizes->inputs; input++) {
            double term = sizes->weight[unit * sizes->unit_stride + input * sizes->input_stride] *
                          inputs[input].shift;
            outputs[unit].shift += term;
            squares += term * term;
        }
        if (!(squares <= MAX_SHIFT_OF_SUM * MAX_SHIFT_OF_SUM))
            return false;
    }
    return true;
}

/* The affine node that alone feeds `value`, or NULL. */
static const nninfer_node *affine_source(const nninfer_value *value) {
    const nninfer_value *source = sole_source(value);
    return source && variable_of(source->producer) >= 0 ? source->producer : NULL;
}

/* A chain folds whole or not at all: once its scale had gone, its shift could not be judged. */
static const nninfer_value *fold_before(nninfer_graph *graph, const nninfer_node *product) {
    const nninfer_value *input = product->inputs[PRODUCT_X], *x = input, *folded = NULL;
    product_sizes sizes = product_sizes_of(product);
    affine *inputs = identities(graph, sizes.inputs), *outputs = identities(graph, sizes.units);
    for (const nninfer_node *node = affine_source(x);
         inputs && node && prepend(node, sizes.inputs, inputs); node = affine_source(x))
        x = node->inputs[variable_of(node)];
    if (x != input && outputs && in_range(inputs, sizes.inputs, MAX_SHIFT) &&
        pass_shifts(&sizes, inputs, outputs)) {
        x = with_shape(graph, x, &input->shape);
        folded =
            rebuild(graph, product, x, scale_weight(graph, product, inputs, sizes.inputs, false),
                    outputs, sizes.units);
    }
    free(inputs);
    free(outputs);
    return folded;
}

/* Before a product that gathers, a shift would not reach the zeros that it reads as padding. */
const nninfer_value *product_fold(nninfer_graph *graph, const nninfer_node *node,
                                  const product_type *type) {
    if (node->type != &type->layer)
        return variable_of(node) >= 0 ? fold_after(graph, node, type) : NULL;
    return !type->sizes(node).gathers && affine_source(node->inputs[PRODUCT_X])
               ? fold_before(graph, node)
               : NULL;
}
