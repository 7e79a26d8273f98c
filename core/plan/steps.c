#include "core/plan/steps.h"

#include "core/base/error.h"
#include "core/ir/formula.h"
#include "core/plan/limits.h"

/* What a step reads and makes may all be arguments of its kernel. */
enum { MAX_STEP_VALUES = NN_MAX_ARGUMENTS * 3 / 4 };

size_t nn_steps_finishing(const nn_steps *steps, const nninfer_node *node) {
    size_t made = steps->lifetimes[nn_storage_of(node->output)->id].made;
    return made == NN_NONE ? 0 : made;
}

/* Whether it makes floats from nothing but bools and constants. */
static bool widens_mask(const nninfer_node *map) {
    bool widens = map->output->type == NNINFER_FLOAT32;
    for (size_t i = 0; i < map->input_count; i++)
        widens &= map->inputs[i]->data || map->inputs[i]->type == NNINFER_BOOL;
    return widens;
}

/* A map joins the step that makes the last of its inputs, if their elements pair off. */
static size_t host_of(const nn_steps *steps, const nninfer_graph *graph, const nn_node *map) {
    size_t host = NN_NONE;
    for (size_t i = 0; i < map->base.input_count; i++) {
        size_t made = steps->lifetimes[nn_storage_of(map->base.inputs[i])->id].made;
        if (made != NN_NONE && (host == NN_NONE || made > host))
            host = made;
    }
    if (host == NN_NONE || host < steps->first_open)
        return NN_NONE;
    const nn_step *step = &steps->steps[host];
    if (step->head && NNINFER_FIELD(step->head->type, extends))
        return NN_NONE;
    /* While other steps run, the mask takes less room than what is made of it. */
    if (step->head && host + 1 < steps->count && widens_mask(&map->base))
        return NN_NONE;
    /* A stage stores its further outputs at other times than its first. */
    for (size_t i = 0; step->head && i < map->base.input_count; i++) {
        const nninfer_value *input = &nn_storage_of(map->base.inputs[i])->base;
        if (input->producer == step->head && input != step->head->output)
            return NN_NONE;
    }
    bool apart =
        map->layer != step->layer && graph->layers[map->layer].strategy == NNINFER_STRATEGY_LAYERED;
    bool full = step->read_count + step->map_count + map->base.input_count >= MAX_STEP_VALUES;
    return apart || full || nn_step_result(step, 0)->base.count != map->base.output->count ? NN_NONE
                                                                                           : host;
}

static bool is_factor(const nninfer_node *node, size_t input) {
    const nninfer_operand *operand = nninfer_operands_of(node->type);
    for (size_t i = 0; i < input && operand[1].name; i++)
        operand++;
    return operand->flags & NNINFER_OPERAND_FACTOR;
}

static bool is_smooth(const nninfer_node *node) {
    return nn_is_map(node->type) && !node->type->map.jumps && node->output->type == NNINFER_FLOAT32;
}

static void note_precision(nn_lifetime *read, const nninfer_node *node, size_t input) {
    if (is_factor(node, input))
        read->factor = true;
    else if (is_smooth(node) || (input == 0 && node->type->takes_half))
        read->mapped = true;
    else
        read->needs_float = true;
}

static bool is_rounded(const nn_steps *steps, const nninfer_node *node) {
    bool rounded = false;
    for (size_t i = 0; i < node->input_count; i++)
        rounded |=
            node->inputs[i] &&
            (is_factor(node, i) || steps->lifetimes[nn_storage_of(node->inputs[i])->id].rounded);
    return rounded;
}

/* A product's result that only passes a pool or a sum on its way to the next counts as a factor.
 * It passes a stage only if a product reads that stage's result directly: the squares under a
 * variance would overflow as halves. */
static void pass_factors_back(nn_steps *steps, const nninfer_node *node) {
    nn_lifetime *result = &steps->lifetimes[nn_value_of(node->output)->id];
    bool non_factor = !nn_is_map(node->type) && !result->factor;
    result->factor |= result->feeds_factor && !result->feeds_non_factor;
    bool passes = result->factor && !result->needs_float && result->port == NN_NONE &&
                  (is_smooth(node) || node->type->takes_half);
    for (size_t i = 0; i < node->input_count && node->inputs[i]; i++) {
        nn_lifetime *read = &steps->lifetimes[nn_storage_of(node->inputs[i])->id];
        read->feeds_factor |= passes && read->rounded;
        read->feeds_non_factor |= non_factor;
    }
}

static nninfer_status note_reads(nn_arena *arena, nn_steps *steps, size_t index,
                                 const nninfer_node *node) {
    nn_step *step = &steps->steps[index];
    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            continue;
        const nn_value *storage = nn_storage_of(node->inputs[i]);
        nn_lifetime *lifetime = &steps->lifetimes[storage->id];
        if (storage->base.data || lifetime->made == index)
            continue;
        step->reads = nn_arena_grow(arena, step->reads, step->read_count, sizeof(const nn_value *));
        if (!step->reads)
            return NNINFER_ERROR_MEMORY;
        step->reads[step->read_count++] = storage;
        note_precision(lifetime, node, i);
        if (lifetime->last_read < index)
            lifetime->last_read = index;
    }
    return NNINFER_OK;
}

/* What comes from before the loop is read again in the next iteration. */
static void close_loop(nn_steps *steps, const nn_loop *loop) {
    enum { LIKELY_TRIPS = 16 }; /* of a loop that a condition ends */
    size_t end = steps->count, first = end;
    while (steps->steps[first - 1].loops.opens != loop)
        first--;
    int64_t trips =
        loop->conditional ? nninfer_min(loop->trips.value, LIKELY_TRIPS) : loop->trips.value;
    for (nn_step *step = steps->steps + first; step < steps->steps + end; step++) {
        step->repeats = (step->repeats ? step->repeats : 1) * (double)nninfer_max(trips, 1);
        for (size_t i = 0; i < step->read_count; i++) {
            nn_lifetime *lifetime = &steps->lifetimes[step->reads[i]->id];
            if (lifetime->made < first)
                lifetime->last_read = end;
        }
    }
    for (size_t i = 0; i < loop->count; i++)
        steps->lifetimes[loop->variables[i]].last_read =
            steps->lifetimes[loop->carried[i]].last_read = end;
    steps->loops = true;
    steps->has_conditions |= loop->conditional;
}

static void place_border(nn_steps *steps, const nn_node *node) {
    const nninfer_value *kept =
        node->loop_part == NN_LEAVES ? node->base.inputs[0] : node->base.output;
    nn_lifetime *lifetime = &steps->lifetimes[nn_storage_of(kept)->id];
    lifetime->own_buffer = lifetime->needs_float = true;
    nn_loop_marks marks = nn_loop_marks_of(node);
    if (!marks.opens && !marks.closes)
        return;
    steps->steps[steps->count - 1].loops = marks;
    steps->first_open = steps->count;
    if (marks.closes)
        close_loop(steps, marks.closes);
}

static nninfer_status place_node(nn_arena *arena, const nninfer_graph *graph, nn_steps *steps,
                                 const nn_node *node) {
    bool is_map = nn_is_map(node->base.type);
    /* What is read back has a step of its own, so that it comes in the graph's order. */
    size_t index = is_map && !node->reads_back ? host_of(steps, graph, node) : NN_NONE;
    if (index == NN_NONE) {
        index = steps->count++;
        steps->steps[index] = (nn_step){.head = is_map ? NULL : &node->base,
                                        .layer = node->layer,
                                        .strategy = graph->layers[node->layer].strategy,
                                        .reads_back = node->reads_back};
        steps->reads_back |= node->reads_back;
    }
    nn_step *step = &steps->steps[index];
    if (is_map) {
        step->maps =
            nn_arena_grow(arena, step->maps, step->map_count, sizeof(const nninfer_node *));
        if (!step->maps)
            return NNINFER_ERROR_MEMORY;
        step->maps[step->map_count++] = &node->base;
    }
    for (size_t i = 0; i < node->base.output_count; i++)
        steps->lifetimes[nn_value_of(node->base.outputs[i])->id] =
            (nn_lifetime){.made = index,
                          .last_read = index + node->reads_back,
                          .port = NN_NONE,
                          .rounded = is_rounded(steps, &node->base),
                          .needs_float = node->reads_back};
    NN_TRY(note_reads(arena, steps, index, &node->base));
    if (node->loop)
        place_border(steps, node);
    return NNINFER_OK;
}

/* A table that is gathered from is no packed operand, and is mostly left unread. */
static double packed_bytes(const nninfer_node *node) {
    const nninfer_operand *operands = nninfer_operands_of(node->type);
    double bytes = 0;
    for (size_t i = 0; operands[i].name; i++)
        if (operands[i].flags & NNINFER_OPERAND_PACKED && node->inputs[i])
            bytes += (double)nn_value_bytes(node->inputs[i]);
    return bytes;
}

static void add_port(nn_steps *steps, const nn_value *value) {
    const nn_value *storage = nn_storage_of(&value->base);
    steps->lifetimes[storage->id].port = steps->port_count;
    steps->ports[steps->port_count++] = storage;
}

nninfer_status nn_steps_make(nn_arena *arena, const nninfer_graph *graph,
                             const nn_value *const *watched, size_t watched_count,
                             nn_steps *steps) {
    size_t size_count = graph->padded ? graph->algebra->formula_count : 0;
    int32_t *sizes = NN_NEW(arena, int32_t, size_count + 1);
    for (size_t i = 0; sizes && i < size_count; i++)
        sizes[i] = nn_size_argument(graph->algebra->formulas[i]->value);
    *steps = (nn_steps){
        .steps = NN_NEW(arena, nn_step, graph->node_count),
        .lifetimes = NN_NEW(arena, nn_lifetime, graph->value_count),
        .value_count = graph->value_count,
        .ports = NN_NEW(arena, const nn_value *,
                        graph->input_count + graph->output_count + watched_count),
        .input_count = graph->input_count,
        .full_sizes = sizes,
        .size_count = size_count,
    };
    if (!steps->steps || !steps->lifetimes || !steps->ports || !steps->full_sizes)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < graph->value_count; i++)
        steps->lifetimes[i] = (nn_lifetime){.made = NN_NONE, .port = NN_NONE};
    for (size_t i = 0; i < graph->node_count; i++)
        if (!graph->nodes[i]->base.type->view)
            NN_TRY(place_node(arena, graph, steps, graph->nodes[i]));
    for (size_t i = 0; i < graph->node_count; i++) {
        steps->draws |= nn_draws(graph->nodes[i]->base.type);
        steps->weight_bytes += packed_bytes(&graph->nodes[i]->base);
    }
    for (size_t i = 0; i < graph->input_count; i++)
        add_port(steps, graph->inputs[i].value);
    for (size_t i = 0; i < graph->output_count; i++)
        add_port(steps, graph->outputs[i].value);
    for (size_t i = 0; i < steps->port_count; i++)
        steps->lifetimes[steps->ports[i]->id].state = nn_state_of(graph, i);
    for (size_t i = 0; i < watched_count; i++)
        add_port(steps, watched[i]);
    for (size_t i = graph->node_count; i-- > 0;)
        if (!graph->nodes[i]->base.type->view)
            pass_factors_back(steps, &graph->nodes[i]->base);
    return NNINFER_OK;
}
