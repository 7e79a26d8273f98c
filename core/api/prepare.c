/* The public calls that compile ahead of a run. */
#include "core/api/checks.h"
#include "core/api/internal.h"
#include "core/api/reshape.h"
#include "core/api/step.h"
#include "core/runtime/persistent/choose.h"
#include "nninfer/tensor.h"

#include <stdlib.h>

nninfer_status nninfer_prepare(nninfer_session *session, size_t rows) {
    if (!session || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "preparing needs a session and at least one row");
    NN_TRY(nn_check_ready(session));
    NN_TRY(nn_session_follow_state(session));
    nn_batch_state *batch = NULL;
    NN_TRY(nn_shape_state_exact(session->shape, rows, &batch));
    session->shape->prepared = session->shape->pinned = true;
    NN_TRY(nn_shape_state_persist(session->shape, nn_batch_executable(batch)));
    return nn_step_prepare(session, batch->executor, rows);
}

enum { MAX_RANGE_SHAPES = 1 << 16, MAX_RANGE_GRAPHS = 64, ROWS_BETWEEN_PLANS = 8 };

typedef struct {
    const nninfer_shape *shortest, *longest;
    size_t count;
} shape_range;

/* The first input that has this one's range along the axis. */
static size_t leader_of(const shape_range *range, size_t input, int axis) {
    size_t i = 0;
    while (axis >= range->shortest[i].rank ||
           range->shortest[i].dims[axis] != range->shortest[input].dims[axis] ||
           range->longest[i].dims[axis] != range->longest[input].dims[axis])
        i++;
    return i;
}

static nninfer_status count_shapes(const nninfer_graph *graph, const shape_range *range,
                                   int64_t *total) {
    *total = 1;
    for (size_t i = 0; i < range->count; i++) {
        const nninfer_port *port = &graph->inputs[i].info;
        const nninfer_shape *from = &range->shortest[i], *to = &range->longest[i];
        NN_TRY(nn_check_shape(port, from));
        NN_TRY(nn_check_shape(port, to));
        for (int axis = 0; axis < from->rank; axis++) {
            int64_t steps = to->dims[axis] - from->dims[axis];
            if (steps < 0)
                return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the range of '%s' goes down, from %s to %s",
                               port->name, nninfer_shape_text(from).text,
                               nninfer_shape_text(to).text);
            if (leader_of(range, i, axis) == i)
                *total *= nninfer_min(steps, MAX_RANGE_SHAPES) + 1;
            if (*total > MAX_RANGE_SHAPES)
                return NN_FAIL(NNINFER_ERROR_ARGUMENT, "a range may hold at most %d shapes",
                               MAX_RANGE_SHAPES);
        }
    }
    return NNINFER_OK;
}

static void shapes_at(const shape_range *range, int64_t index, nninfer_shape *shapes) {
    for (size_t i = 0; i < range->count; i++)
        shapes[i] = range->shortest[i];
    for (size_t i = 0; i < range->count; i++)
        for (int axis = 0; axis < shapes[i].rank; axis++) {
            size_t leader = leader_of(range, i, axis);
            int64_t sizes = range->longest[i].dims[axis] - shapes[i].dims[axis] + 1;
            shapes[i].dims[axis] = shapes[leader].dims[axis] + (leader == i ? index % sizes : 0);
            index /= leader == i ? sizes : 1;
        }
}

static nninfer_status prepare_rows(nninfer_session *session, size_t fewest, size_t most) {
    for (size_t rows = most; rows >= fewest; rows /= ROWS_BETWEEN_PLANS) {
        NN_TRY(nninfer_prepare(session, rows));
        if (rows / ROWS_BETWEEN_PLANS < fewest && rows / 2 >= fewest)
            return nninfer_prepare(session, fewest);
    }
    return NNINFER_OK;
}

/* Each shape is tried, since conditions may give those of one bucket different graphs. */
static nninfer_status prepare_each(nninfer_session *session, size_t fewest, size_t most,
                                   const shape_range *range, nninfer_shape *shapes) {
    int64_t total = 0, graphs = 0;
    NN_TRY(count_shapes(session->graph, range, &total));
    for (int64_t index = 0; index < total; index++) {
        shapes_at(range, index, shapes);
        NN_TRY(nninfer_reshape(session, shapes, range->count));
        if (!session->shape->prepared && ++graphs > MAX_RANGE_GRAPHS)
            return NN_FAIL(NNINFER_ERROR_ARGUMENT,
                           "the range needs kernels for more than %d capacities", MAX_RANGE_GRAPHS);
        NN_TRY(prepare_rows(session, fewest, most));
    }
    return NNINFER_OK;
}

nninfer_status nninfer_prepare_range(nninfer_session *session, size_t fewest, size_t most,
                                     const nninfer_shape *shortest, const nninfer_shape *longest,
                                     size_t count) {
    NN_TRY(nn_check_alive(session));
    if (fewest == 0 || fewest > most)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "a range of rows goes up from at least 1");
    NN_TRY(nn_check_count("input", count, nn_visible_inputs(session->graph), shortest));
    NN_TRY(nn_check_count("input", count, nn_visible_inputs(session->graph), longest));
    nninfer_shape *shapes = calloc(count + 1, sizeof *shapes);
    if (!shapes)
        return NN_OUT_OF_MEMORY();
    nninfer_status status =
        prepare_each(session, fewest, most, &(shape_range){shortest, longest, count}, shapes);
    free(shapes);
    return status;
}

nninfer_status nninfer_check_resident(nninfer_session *session, size_t rows) {
    if (!session || rows == 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the check needs a session and at least one row");
    NN_TRY(nn_check_alive(session));
    if (!session->compiler->settings.resident)
        return NN_FAIL(NNINFER_ERROR_PLAN, "the session was not opened with `resident`");
    if (!session->shape)
        return NN_FAIL(NNINFER_ERROR_PLAN, NN_OPEN_SIZES_REFUSAL);
    NN_TRY(nn_shape_state_persist(session->shape, NULL));
    const char *refusal = nn_persistent_refusal(session->shape->persistent, rows);
    return refusal ? NN_FAIL(NNINFER_ERROR_PLAN, "%s", refusal) : NNINFER_OK;
}
