/* Work that is shared out element by element, and the stage that carries maps with no producer. */
#include "core/plan/region.h"

#include "core/plan/elements.cl.h"
#include "core/plan/limits.h"

void nninfer_plan_elements(const nninfer_tile *tile, int64_t elements, double operations,
                           double reads, nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    int64_t parts = nninfer_min(
        nninfer_enough_parts(tile),
        target->cooperative ? nninfer_ceil_div(elements * tile->rows, tile->items)
                            : nninfer_ceil_div(elements * (1 + (int64_t)operations / 16), 1024));
    plan->parts = nninfer_max(parts, 1);
    double turns = (double)nninfer_ceil_div(elements * tile->rows, plan->parts * tile->items);
    plan->operations = turns * tile->items * (operations + 2 * reads + 4);
    if (!tile->input_on_chip) {
        plan->bytes = turns * tile->items * reads * sizeof(float);
        plan->waits = turns * (1 + reads / 8);
    }
}

int64_t nn_broadcast_run(const nninfer_shape *part, const nninfer_shape *whole, bool *repeats) {
    int64_t strides[NNINFER_MAX_RANK], run = 1;
    nninfer_broadcast_strides(part, whole, strides);
    *repeats = false;
    for (int axis = whole->rank - 1; axis >= 0; axis--) {
        if (whole->dims[axis] == 1)
            continue;
        if (run > 1 && *repeats != (strides[axis] == 0))
            break;
        *repeats = strides[axis] == 0;
        run *= whole->dims[axis];
    }
    return run;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

int64_t nn_step_line(const nn_step *step) {
    if (step->head)
        return nninfer_width(step->head->output);
    int64_t line = step->maps[0]->output->count;
    for (size_t i = 0; i < step->map_count; i++) {
        const nninfer_node *map = step->maps[i];
        bool repeats = false;
        for (size_t k = 0; k < map->input_count; k++)
            line = greatest_common_divisor(
                line, nn_broadcast_run(&map->inputs[k]->shape, &map->output->shape, &repeats));
    }
    return line;
}

static const nninfer_stage elements_stage = {.name = "elements",
                                             .source = elements_cl,
                                             .size = sizeof(nninfer_stage),
                                             .can_be_prologue = true};

const nninfer_stage *const *nn_step_stages(const nn_step *step) {
    static const nninfer_stage *const maps_alone[] = {&elements_stage, NULL};
    return step->head ? step->head->type->stages : maps_alone;
}

/* Beside tensor cores a long map is mostly an exponential, which is then one instruction. */
static double map_operations(const nn_step *step, const nninfer_tile *tile) {
    bool quick = tile->alone && nn_tensor_cores(tile->target);
    double operations = 0;
    for (size_t i = 0; i < step->map_count; i++) {
        double own = step->maps[i]->type->map.operations;
        own = own == 0 ? 1 : quick && own >= NN_LONG_MAP ? own / 3 : own;
        operations += own + (double)step->maps[i]->input_count - 1;
    }
    return operations;
}

static void plan_maps(const nninfer_tile *tile, int64_t vectors, nninfer_stage_plan *plan) {
    enum { AT_ONCE = 8 }; /* a prologue's turns, as in elements.cl */
    const nninfer_target *target = tile->target;
    int64_t handed = tile->prologue_lines * tile->prologue_width;
    if (!handed) {
        nninfer_plan_elements(tile, vectors, 0, target->cooperative ? target->vector : 1, plan);
        plan->stores_columns = target->cooperative && tile->input_on_chip;
        return;
    }
    plan->operations = 8 * (double)handed;
    plan->bytes = 2 * (double)handed * (tile->input_half ? 2 : 4);
    plan->waits =
        3 * (double)nninfer_ceil_div(handed / target->vector, (int64_t)AT_ONCE * tile->items);
}

const char *nn_step_plan(const nn_step *step, const nninfer_tile *tile, nn_choice *choice) {
    nninfer_stage_plan *plan = &choice->plan;
    const nninfer_target *target = tile->target;
    if (!nn_stage_suits(choice->stage, target))
        return "it is for another kind of device, or another precision";
    if (nn_step_is_empty(step)) {
        *plan = (nninfer_stage_plan){.parts = 1};
        return NULL;
    }
    *plan = (nninfer_stage_plan){0};
    const char *refusal =
        step->head ? choice->stage->plan(step->head, tile, choice->variant, plan) : NULL;
    if (refusal)
        return refusal;
    int64_t line = nn_step_line(step), count = nn_step_result(step, 0)->base.count;
    int64_t vectors = count / line * nninfer_ceil_div(line, target->vector);
    int64_t handed = tile->prologue_lines * tile->prologue_width;
    if (handed && (line % target->vector || tile->prologue_width % target->vector))
        return "a prologue hands over whole vectors";
    if (!step->head)
        plan_maps(tile, vectors, plan);
    plan->parts = nninfer_max(plan->parts, 1);
    if (plan->parts > 1 && !tile->alone)
        return "it needs a dispatch of its own";
    double stored =
        (double)(handed ? handed : tile->rows * (target->cooperative ? count : vectors));
    plan->operations += stored / (double)plan->parts * map_operations(step, tile);
    return NULL;
}
