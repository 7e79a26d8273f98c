#include "core/import/onnx/counts.h"

#include "core/base/error.h"

#include <math.h>

enum { MAX_ELEMENTS = 2 * NNINFER_MAX_RANK, MAX_INPUTS = 16, MAX_ROWS = 1 << 24 };

typedef struct {
    const nn_onnx_pass *one, *many;
    nninfer_graph *scratch;
    int64_t rows;
    const nn_onnx_step *step;
} probe;

static const nninfer_value *value_in(const nn_onnx_pass *pass, const nn_onnx_name *name) {
    return name ? pass->bindings[name->id].value : NULL;
}

static double element(const nninfer_value *value, int64_t index) {
    return nninfer_get_real(value->type, value->data, index);
}

/* ---- A few numbers, such as a shape: each must stay as it is or grow in step ---- */

/* What an element gains with each row. A whole number that does not gain evenly is a step between
 * one row and several, and taken to stay. */
static double slope_of(const probe *at, const nn_onnx_name *name, int64_t index) {
    const nninfer_value *many = value_in(at->many, name);
    double slope =
        (element(many, index) - element(value_in(at->one, name), index)) / (double)(at->rows - 1);
    return isfinite(slope) && (many->type == NNINFER_FLOAT32 || slope == floor(slope)) ? slope : 0;
}

static bool is_small(const probe *at, const nn_onnx_name *name) {
    const nninfer_value *one = value_in(at->one, name), *many = value_in(at->many, name);
    return many && many->count <= MAX_ELEMENTS && nninfer_shape_equal(&one->shape, &many->shape);
}

/* The constant for `rows` rows, if it grows in step with them; NULL if its type cannot hold it. */
static const nninfer_value *projected(const probe *at, const nn_onnx_name *name, double rows) {
    const nninfer_value *many = value_in(at->many, name);
    const nninfer_value *result =
        nninfer_add_constant(at->scratch, many->type, &many->shape, many->data);
    for (int64_t i = 0; result && i < many->count; i++) {
        double gain = slope_of(at, name, i) * (rows - (double)at->rows);
        if (fabs(gain) > (many->type == NNINFER_INT32 ? 0x1p30 : 0x1p52))
            return NULL;
        if (gain != 0)
            nninfer_set_real(many->type, (void *)result->data, i, element(many, i) + gain);
    }
    return result;
}

static bool is_near(const nninfer_value *got, const nninfer_value *wanted, int64_t i) {
    double a = element(got, i), b = element(wanted, i);
    return a == b || (got->type == NNINFER_FLOAT32 && !(fabs(a - b) > 1e-3 * fabs(b)));
}

static bool holds_for(const probe *at, double rows) {
    const nn_onnx_step *step = at->step;
    if (at->scratch->status)
        return false;
    const nninfer_value *inputs[MAX_INPUTS] = {0}, *before = value_in(at->many, step->outputs[0]);
    const nninfer_value *in_step = projected(at, step->outputs[0], rows);
    for (size_t i = 0; i < step->proto->n_inputs; i++)
        if (step->inputs[i] && !(inputs[i] = projected(at, step->inputs[i], rows)))
            return true;
    const nninfer_value *got =
        in_step ? nn_onnx_replay(at->many->source, at->scratch, step, inputs) : NULL;
    bool holds = got && got->data && nninfer_shape_equal(&got->shape, &before->shape);
    for (int64_t i = 0; holds && i < got->count; i++)
        holds = is_near(got, in_step, i) || is_near(got, before, i);
    return holds || !in_step;
}

/* Tries the numbers of rows at which a growing element meets each number that the node is given. */
static bool holds_at_crossings(const probe *at, double start, double slope) {
    for (size_t i = 0; i < at->step->proto->n_inputs; i++) {
        const nninfer_value *other = value_in(at->one, at->step->inputs[i]);
        for (int64_t k = 0; other && k < other->count; k++) {
            double rows = 1 + round((element(other, k) - start) / slope);
            if (rows > 1 && rows < MAX_ROWS && !holds_for(at, rows))
                return false;
        }
    }
    return true;
}

static bool numbers_hold(const probe *at) {
    const nn_onnx_step *step = at->step;
    bool grows = false;
    for (size_t i = 0; i < step->proto->n_inputs; i++) {
        const nninfer_value *input = value_in(at->one, step->inputs[i]);
        for (int64_t k = 0; input && k < input->count; k++) {
            double slope = slope_of(at, step->inputs[i], k);
            grows |= slope != 0;
            if (slope != 0 && !holds_at_crossings(at, element(input, k), slope))
                return false;
        }
    }
    for (int64_t rows = 2; grows && rows <= MAX_ROWS; rows = rows < 4 ? rows + 1 : rows * 8 - 1)
        if (!holds_for(at, (double)rows))
            return false;
    return true;
}

/* ---- Many numbers, such as one for each row: their extent must stay or keep growing ---- */

typedef struct {
    double low, high;
} extent;

static extent extent_of(const nninfer_value *value) {
    extent found = {INFINITY, -INFINITY};
    for (int64_t i = 0; i < value->count; i++)
        found = (extent){fmin(found.low, element(value, i)), fmax(found.high, element(value, i))};
    return found;
}

static bool same_extent(extent a, extent b) { return a.low == b.low && a.high == b.high; }

/* Whether the constant has other extremes for many rows than for one. */
static bool spreads(const probe *at, const nn_onnx_name *name) {
    const nninfer_value *one = value_in(at->one, name), *many = value_in(at->many, name);
    return one && one->data != many->data && !same_extent(extent_of(one), extent_of(many));
}

/* Moves the numbers that one row does not reach further out, as those of later rows would be. */
static const nninfer_value *stretched(const probe *at, const nn_onnx_name *name, double distance) {
    const nninfer_value *many = value_in(at->many, name);
    if (!spreads(at, name))
        return many;
    extent first = extent_of(value_in(at->one, name));
    const nninfer_value *result =
        nninfer_add_constant(at->scratch, many->type, &many->shape, many->data);
    for (int64_t i = 0; result && i < many->count; i++) {
        double x = element(many, i);
        if (x < first.low || x > first.high)
            nninfer_set_real(many->type, (void *)result->data, i,
                             x + (x < first.low ? -distance : distance));
    }
    return result;
}

/* The output's extent with the inputs stretched. A node that then fails or changes shape took the
 * numbers as sizes or indices, which the proof of rows follows, so it counts as unmoved. */
static extent extent_at(const probe *at, double distance) {
    const nn_onnx_step *step = at->step;
    const nninfer_value *inputs[MAX_INPUTS] = {0}, *output = value_in(at->many, step->outputs[0]);
    for (size_t i = 0; i < step->proto->n_inputs; i++)
        inputs[i] = stretched(at, step->inputs[i], distance);
    const nninfer_value *got =
        at->scratch->status ? NULL : nn_onnx_replay(at->many->source, at->scratch, step, inputs);
    return extent_of(got && got->data && nninfer_shape_equal(&got->shape, &output->shape) ? got
                                                                                          : output);
}

/* Tries the distance at which the highest number meets each scalar that the node is given. */
static bool stays_at_crossings(const probe *at, double highest, extent near) {
    for (size_t i = 0; i < at->step->proto->n_inputs; i++) {
        const nninfer_value *other = value_in(at->many, at->step->inputs[i]);
        double distance = other && other->count == 1 ? element(other, 0) - highest : 0;
        if (distance >= 1 && distance < MAX_ROWS && !same_extent(extent_at(at, distance), near))
            return false;
    }
    return true;
}

static bool extents_hold(const probe *at) {
    const nn_onnx_step *step = at->step;
    const nninfer_value *output = value_in(at->many, step->outputs[0]);
    bool same_shape =
        nninfer_shape_equal(&output->shape, &value_in(at->one, step->outputs[0])->shape);
    double highest = NAN;
    for (size_t i = 0; i < step->proto->n_inputs; i++)
        if ((same_shape || !is_small(at, step->inputs[i])) && spreads(at, step->inputs[i]))
            highest = extent_of(value_in(at->many, step->inputs[i])).high;
    if (isnan(highest))
        return true;
    extent near = extent_of(output), far = extent_at(at, MAX_ROWS / 2.0);
    if (same_extent(near, far))
        return stays_at_crossings(at, highest, near);
    return spreads(at, step->outputs[0]) && !same_extent(extent_at(at, MAX_ROWS / 4.0), far);
}

/* ---- The nodes ---- */

static bool is_constant(const probe *at, const nn_onnx_name *name) {
    const nninfer_value *one = value_in(at->one, name), *many = value_in(at->many, name);
    return one && many && one->data && many->data;
}

static bool step_holds(const probe *at) {
    const nn_onnx_step *step = at->step;
    if (step->proto->n_inputs > MAX_INPUTS || !is_constant(at, step->outputs[0]))
        return true;
    bool small = is_small(at, step->outputs[0]);
    for (size_t i = 0; i < step->proto->n_inputs; i++) {
        if (step->inputs[i] && !is_constant(at, step->inputs[i]))
            return true;
        small &= !step->inputs[i] || is_small(at, step->inputs[i]);
    }
    return small ? numbers_hold(at) : extents_hold(at);
}

nninfer_status nn_onnx_check_counts(const nn_onnx_pass *one, const nn_onnx_pass *many,
                                    int64_t rows) {
    for (size_t i = 0; i < one->source->step_count; i++) {
        const nn_onnx_step *step = one->source->steps[i];
        nninfer_graph scratch = nn_graph_scratch(many->graph);
        bool holds = one->done[i] || step_holds(&(probe){one, many, &scratch, rows, step});
        nninfer_status status = scratch.status;
        nn_graph_free(&scratch);
        NN_TRY(status);
        if (!holds)
            return NN_FAIL(NNINFER_ERROR_MODEL, "the node '%s' depends on the number of rows",
                           step->label);
    }
    return NNINFER_OK;
}
