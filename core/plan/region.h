/* What one kernel computes and where its values live. The planner fills these in. */
#ifndef NN_PLAN_REGION_H
#define NN_PLAN_REGION_H

#include "core/ir/loop.h"

/* One stage with the maps that fold into the store of its first output. That output and the maps'
 * are the step's results, and have the same size. */
typedef struct {
    const nninfer_node *head; /* NULL if there are only maps */
    const nninfer_node **maps;
    const nn_value **reads; /* the storage of what it takes from outside, constants aside */
    size_t map_count, read_count;
    size_t layer;
    nninfer_strategy strategy;
    bool reads_back; /* the executor reads its one result */
    nn_loop_marks loops;
    double repeats; /* about how often it runs; 0 outside every loop */
} nn_step;

/* Whether the executor has something to do after it. */
static inline bool nn_step_ends_region(const nn_step *step) {
    return step->reads_back || step->loops.opens || step->loops.closes;
}

static inline size_t nn_step_result_count(const nn_step *step) {
    return (step->head != NULL) + step->map_count;
}

static inline const nninfer_node *nn_step_node(const nn_step *step, size_t index) {
    return step->head && index == 0 ? step->head : step->maps[index - (step->head != NULL)];
}

static inline const nn_value *nn_step_result(const nn_step *step, size_t index) {
    return nn_value_of(nn_step_node(step, index)->output);
}

/* Such a step stands for an empty output of the model, and does nothing. */
static inline bool nn_step_is_empty(const nn_step *step) {
    return nn_step_result(step, 0)->base.count == 0;
}

/* All that a step makes: its results, and then its stage's further outputs. NULL past the end. */
static inline const nn_value *nn_step_output(const nn_step *step, size_t index) {
    if (index < nn_step_result_count(step))
        return nn_step_result(step, index);
    index -= step->map_count;
    return step->head && index < step->head->output_count ? nn_value_of(step->head->outputs[index])
                                                          : NULL;
}

enum { NN_LONG_MAP = 20 }; /* instructions, as in GELU */

/* How a step is implemented. */
typedef struct {
    const nninfer_stage *stage;
    int variant;
    nninfer_stage_plan plan;
    int64_t scratch_offset; /* in local memory, in bytes */
} nn_choice;

/* A value that outlives its step, or comes from outside the region. */
typedef struct {
    const nn_value *value;
    bool global;  /* it is an argument of the kernel */
    bool written; /* by this region */
    bool port;    /* its buffer may start before the slice does */
    bool state;   /* that port's rows start where its place says */
    bool history; /* and are as far apart */
    bool on_chip;
    bool in_registers; /* then there, from one step to the next, and not in local memory */
    bool handed_over;  /* or there in the scratch of the stage that takes it from a prologue */
    bool half;         /* it is stored as half, wherever it is */
    bool transposed;   /* there, its rows are side by side for each element in turn */
    int64_t offset;    /* in local memory, in bytes */
    int64_t stride;    /* between its rows there, or its elements if transposed */
} nn_operand;

static inline nninfer_type nn_stored_type(const nn_operand *operand) {
    return operand->half ? NNINFER_FLOAT16 : operand->value->base.type;
}

static inline size_t nn_operand_bytes(const nn_operand *operand) {
    return (size_t)operand->value->base.count * nninfer_type_size(nn_stored_type(operand));
}

typedef struct {
    const nn_step *steps;
    nn_choice *choices;
    nn_operand *operands;
    size_t first, count, operand_count;
    int64_t tile_rows, parts, local_bytes;
    int64_t max_groups; /* if not 0, a group takes tile after tile, and these many are enough */
    int items;
    bool alone;    /* its last stage may be split into parts */
    bool prologue; /* each of those first computes its own lines of the one step before it */
    bool follows;  /* it starts a phase: see plan.h */
    double cost_ns;
    double distinct_bytes; /* as in nn_work */
} nn_region;

static inline bool nn_is_prologue(const nn_region *region, const nn_step *step) {
    return region->prologue && step == region->steps;
}

/* elements.c: the stages that can implement a step, NULL-terminated. */
const nninfer_stage *const *nn_step_stages(const nn_step *step);

/* elements.c: the length of the lines within which a step's vectors lie. */
int64_t nn_step_line(const nn_step *step);

/* elements.c: how many elements of `whole` in a row either follow each other in the broadcast
 * `part`, or are all the same element of it. */
int64_t nn_broadcast_run(const nninfer_shape *part, const nninfer_shape *whole, bool *repeats);

/* elements.c: asks a stage for its plan. Returns NULL, or why it cannot run so. */
const char *nn_step_plan(const nn_step *step, const nninfer_tile *tile, nn_choice *choice);

#endif
