/* Planning a strided copy. */
#include "layers/strided/strided.h"

#include "layers/strided/slice.h"

#include "layers/strided/strided.cl.h"
#include "layers/strided/tiles.cl.h"

enum { BY_VECTORS, BY_ELEMENTS, COPY_VARIANTS };
enum { LINE_VECTORS, RUN };

/* Whole lines, whose elements lie alike in every such run, and fill up to six vectors best. Or 0.
 */
static int64_t run_of(const nninfer_shape *shape, int64_t vector) {
    int64_t most = 6 * vector, inner = 1, best = 0;
    for (int axis = shape->rank - 1; axis >= 0 && inner <= most; inner *= shape->dims[axis--])
        for (int64_t count = 1; count * inner <= most; count++) {
            int64_t run = count * inner;
            if (shape->dims[axis] % count == 0 && run % shape->dims[shape->rank - 1] == 0 &&
                run * nninfer_round_up(best, vector) >= best * nninfer_round_up(run, vector))
                best = run;
        }
    return best;
}

static const char *plan_copy(const nninfer_node *node, const nninfer_tile *tile, int variant,
                             nninfer_stage_plan *plan) {
    const nninfer_value *y = node->output;
    int64_t width = nninfer_width(y), vector = tile->target->vector;
    int64_t step = y->shape.rank ? strided_walk_of(node).strides[y->shape.rank - 1] : 0;
    /* A CPU fills a vector lane by lane sooner than it finds each element's place. So does a GPU,
     * where neighbouring items still store together. */
    bool by_lanes = (!tile->target->cooperative || width <= vector) && !nninfer_is_open(y) &&
                    !slice_start_moves(node);
    bool by_vectors = y->type == NNINFER_FLOAT32 && width > 1 && (step == 1 || by_lanes);
    if (variant == BY_ELEMENTS && (!by_vectors || step == 1))
        return "there is only one way to copy this";
    by_vectors &= variant != BY_ELEMENTS;
    /* The operands of maps are read within a line. */
    if (by_vectors && step != 1 && !tile->target->cooperative && !tile->map_loads && y->count)
        plan->knobs[RUN] = run_of(&y->shape, vector);
    if (plan->knobs[RUN]) {
        double run = (double)plan->knobs[RUN];
        nninfer_plan_elements(tile, y->count / plan->knobs[RUN], run / 2 + y->shape.rank, run,
                              plan);
        return NULL;
    }
    plan->knobs[LINE_VECTORS] = by_vectors ? nninfer_ceil_div(width, vector) : 0;
    nninfer_plan_elements(
        tile, by_vectors ? y->count / width * plan->knobs[LINE_VECTORS] : y->count,
        2.0 + y->shape.rank, by_vectors ? (double)nninfer_min(vector, width) : 1, plan);
    plan->bytes *= (double)nninfer_max(1, tile->target->cooperative && width <= vector
                                              ? 1
                                              : nninfer_min(step, 8)); /* memory comes in sectors */
    return NULL;
}

static void define_copy(const nninfer_node *node, const nninfer_stage_plan *plan,
                        nninfer_macros *macros) {
    strided_walk walk = strided_walk_of(node);
    strided_define_first(node, macros);
    nninfer_define_offset(macros, "OFFSET", &walk.shape, walk.strides);
    nninfer_define_int(macros, "STEP", walk.shape.rank ? walk.strides[walk.shape.rank - 1] : 1);
    nninfer_define_lines(macros, node->output, nninfer_width(node->output));
    bool cut = slice_start_moves(node) && node->type->pass_axis(node, 0, walk.shape.rank - 1) < 0;
    nninfer_define_open(macros, "USED_WIDTH",
                        cut ? open_width(node->output) : NUMBER(nninfer_width(node->output)));
}

enum { SIDE = 32 };

/* The axis of the output, other than its last, along which the input's elements follow; or -1. */
static int turned_axis(const strided_walk *walk) {
    int axis = walk->shape.rank - 2;
    while (axis >= 0 && (walk->strides[axis] != 1 || walk->shape.dims[axis] == 1))
        axis--;
    return axis < 0 ? -1 : axis;
}

static const char *plan_tiles(const nninfer_node *node, const nninfer_tile *tile, int variant,
                              nninfer_stage_plan *plan) {
    const nninfer_target *target = tile->target;
    strided_walk walk = strided_walk_of(node);
    int axis = turned_axis(&walk);
    if (node->output->type != NNINFER_FLOAT32 || axis < 0)
        return "it is for transposing float32";
    if (slice_start_moves(node))
        return "its padding would be read from past the input's end";
    int64_t height = walk.shape.dims[axis], width = nninfer_width(node->output);
    int64_t jobs = tile->rows * node->output->count / (height * width) *
                   nninfer_ceil_div(height, SIDE) * nninfer_ceil_div(width, SIDE);
    plan->parts = nninfer_min(jobs, nninfer_enough_parts(tile));
    plan->knobs[0] = SIDE;
    plan->scratch_floats = (int64_t)SIDE * (SIDE + 1);
    double own = (double)nninfer_ceil_div(jobs, plan->parts);
    plan->operations = own * (SIDE * SIDE * (target->cooperative ? 8 : 3) + 20 * tile->items);
    plan->barriers = 2 * own;
    if (!tile->input_on_chip) {
        plan->bytes = own * SIDE * SIDE * sizeof(float);
        plan->waits = own;
    }
    return NULL;
}

static void define_tiles(const nninfer_node *node, const nninfer_stage_plan *plan,
                         nninfer_macros *macros) {
    strided_walk from = strided_walk_of(node), to = strided_dense(&from.shape);
    int axis = turned_axis(&from), last = from.shape.rank - 1;
    strided_define_first(node, macros);
    nninfer_define_int(macros, "HEIGHT", from.shape.dims[axis]);
    nninfer_define_int(macros, "PITCH", to.strides[axis]);
    nninfer_define_int(macros, "STEP", from.strides[last]);
    from.shape.dims[axis] = from.shape.dims[last] = 1;
    nninfer_define_offset(macros, "FROM", &from.shape, from.strides);
    nninfer_define_offset(macros, "TO", &from.shape, to.strides);
}

const nninfer_stage *const strided_stages[] = {
    &(const nninfer_stage){.name = "strided_copy",
                           .source = strided_cl,
                           .knobs = {"LINE_VECTORS", "RUN"},
                           .variants = COPY_VARIANTS,
                           .plan = plan_copy,
                           .define = define_copy},
    &(const nninfer_stage){.name = "turned_tiles",
                           .source = tiles_cl,
                           .knobs = {"SIDE"},
                           .plan = plan_tiles,
                           .define = define_tiles},
    NULL,
};
