#include "core/model/bucket.h"

#include "core/base/error.h"
#include "core/model/source.h"
#include "nninfer/tensor.h"

#include <stdlib.h>
#include <string.h>

/* How far to look for a size that suits a condition such as being a multiple, and how many formulas
 * to work out in all. Past that, symbols keep the call's own sizes. */
enum { MAX_STEPS_DOWN = 64, MAX_EVALUATIONS = 1 << 24 };

/* The most of the sizes that share a graph with this one: 4, 8, 16, 32, 64, and then 96, 128, 192,
 * 256 and so on, since a plan suits only sizes near its own. */
static int64_t bucket_of(int64_t size) {
    int64_t end = size > 1 ? 4 : 1;
    while (end < size)
        end *= 2;
    return end > 64 && size <= end / 4 * 3 ? end / 4 * 3 : end;
}

static bool grows(const nninfer_graph *graph, size_t input, int axis) {
    return nn_state_of(graph, input) && nn_state_of(graph, input)->grows >> axis & 1;
}

static int64_t growth_bucket(int64_t size, int64_t capacity) {
    enum { FIRST = 512, FACTOR = 4 };
    int64_t end = capacity ? nninfer_max(capacity - 1, size) : FIRST; /* a step adds at least 1 */
    while (end < size)
        end *= FACTOR;
    return size > 1 ? end : 1;
}

/* Whether a step could add so many positions. */
static bool is_step(const nninfer_graph *graph, const nninfer_shape *shapes, int64_t positions) {
    for (size_t i = 0; i < nn_visible_inputs(graph); i++)
        for (int axis = 0; axis < shapes[i].rank; axis++)
            if (shapes[i].dims[axis] == positions)
                return true;
    return positions == 1;
}

void nn_find_buckets(const nninfer_graph *first, int64_t capacity, const nninfer_shape *shapes,
                     nninfer_shape *buckets) {
    int64_t past = 0;
    for (size_t i = first->input_count; i-- > 0;) /* the states come first so */
        for (int axis = 0; axis < shapes[i].rank; axis++) {
            int64_t size = shapes[i].dims[axis], *bucket = &buckets[i].dims[axis];
            *bucket = bucket_of(size);
            if (grows(first, i, axis))
                *bucket = growth_bucket(past = size, capacity);
            else if (past > 1 && size > past && !nn_state_of(first, i) &&
                     is_step(first, shapes, size - past))
                *bucket = growth_bucket(past, capacity) + bucket_of(size - past);
        }
}

static nninfer_size input_size(const nninfer_graph *graph, size_t input, int axis) {
    const nn_port *port = &graph->inputs[input];
    return port->sizes ? port->sizes[axis] : (nninfer_size){port->info.shape.dims[axis]};
}

static int64_t before_call(const nn_atom *atom) {
    return atom->produced ? NN_UNKNOWN : atom->value;
}

bool nn_call_sizes_work_out(const nninfer_graph *graph, nn_call_sizes *sizes) {
    const nn_algebra *algebra = graph->algebra;
    bool serves = !graph->incomplete || sizes->known < algebra->produced_count;
    for (size_t i = 0; i < algebra->produced_count; i++) {
        nninfer_size size = algebra->produced[i].size;
        int64_t found = i < sizes->known ? sizes->produced[i] : NN_UNKNOWN;
        if (size.formula)
            sizes->atoms[nn_symbol_of(size)] = found;
        if (i < sizes->known)
            serves &= size.formula ? found >= 1 && found <= size.value : found == size.value;
    }
    return serves && nn_algebra_evaluate(algebra, sizes->atoms, sizes->formulas) &&
           nn_algebra_fits(algebra, sizes->formulas);
}

nninfer_status nn_graph_serves(const nninfer_graph *graph, const nninfer_shape *shapes,
                               nn_call_sizes *sizes, bool *serves) {
    const nn_algebra *algebra = graph->algebra;
    int64_t *atoms = sizes->atoms = NN_NEW(&sizes->arena, int64_t, algebra->atom_count + 1);
    sizes->formulas = NN_NEW(&sizes->arena, int64_t, algebra->formula_count + 1);
    if (!atoms || !sizes->formulas)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < algebra->atom_count; i++)
        atoms[i] = before_call(&algebra->atoms[i]);
    *serves = true;
    for (size_t i = 0; i < graph->input_count; i++)
        for (int axis = 0; axis < shapes[i].rank; axis++) {
            nninfer_size size = input_size(graph, i, axis);
            if (size.formula)
                atoms[nn_symbol_of(size)] = shapes[i].dims[axis];
            *serves &= size.formula ? shapes[i].dims[axis] <= size.value
                                    : shapes[i].dims[axis] == size.value;
        }
    *serves &= nn_call_sizes_work_out(graph, sizes);
    return NNINFER_OK;
}

/* ---- Capacities ---- */

typedef struct {
    const nn_algebra *algebra;
    int64_t slack;
    int64_t *atoms, *trial, *wanted, *formulas;
    bool *chosen, *follows, *moved;
    size_t evaluations;
} search;

static bool holds(search *at) {
    at->evaluations += at->algebra->formula_count;
    return nn_algebra_evaluate(at->algebra, at->trial, at->formulas);
}

/* Makes an equation true again by its largest free symbol, as a mask's length follows a cache's. */
static bool restore(search *at, const nn_formula *equation) {
    const nn_term *best = NULL;
    for (const nn_term *term = equation->terms; term < equation->terms + equation->term_count;
         term++) {
        size_t i = term->atoms[0] - 1U;
        if (term->atoms[0] && !term->atoms[1] && llabs(term->factor) == 1 &&
            !at->algebra->atoms[i].dividend && !at->chosen[i] && !at->moved[i] &&
            (!best || at->trial[i] > at->trial[best->atoms[0] - 1]))
            best = term;
    }
    if (best) {
        at->trial[best->atoms[0] - 1] +=
            best->factor * (equation->least - at->formulas[equation->id]);
        at->moved[best->atoms[0] - 1] = true;
    }
    return best;
}

/* Keeps the new value, and what follows from it, if all conditions then hold. */
static bool try_value(search *at, size_t symbol, int64_t value) {
    const nn_algebra *algebra = at->algebra;
    memcpy(at->trial, at->atoms, algebra->atom_count * sizeof *at->atoms);
    memset(at->moved, 0, algebra->atom_count * sizeof *at->moved);
    at->trial[symbol] = value;
    while (!holds(at)) {
        bool restored = false;
        for (size_t i = 0; i < algebra->formula_count && !restored; i++) {
            const nn_formula *formula = algebra->formulas[i];
            restored = formula->least == formula->most && at->formulas[i] != formula->least &&
                       restore(at, formula);
        }
        if (!restored || at->evaluations > MAX_EVALUATIONS)
            return false;
    }
    for (size_t i = 0; i < algebra->atom_count; i++) {
        at->atoms[i] = at->trial[i];
        at->follows[i] |= at->moved[i];
    }
    return true;
}

/* Takes `goal` or a value a little under it, if one is possible and a gain. */
static bool try_near(search *at, size_t symbol, int64_t goal) {
    int64_t lowest = nninfer_max(goal - MAX_STEPS_DOWN, at->atoms[symbol] + 1);
    while (goal >= lowest && at->evaluations <= MAX_EVALUATIONS)
        if (try_value(at, symbol, goal--))
            return true;
    return false;
}

/* A model may end before the bucket does, as a table of positions does. That is found by halving.
 */
static void grow(search *at, size_t symbol) {
    int64_t low = at->atoms[symbol];
    int64_t end = at->wanted[symbol] >= low ? at->wanted[symbol] : bucket_of(low);
    int64_t high = nninfer_min(end, low + at->slack);
    for (int64_t goal = high; low < high; goal = (low + high + 1) / 2)
        if (try_near(at, symbol, goal))
            low = goal;
        else
            high = goal - 1;
}

/* The smallest first, so that a sum follows its parts. SIZE_MAX if none is left. */
static size_t next_free(const search *at) {
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < at->algebra->atom_count; i++)
        if (!at->algebra->atoms[i].dividend && !at->chosen[i] && !at->follows[i] &&
            (best == SIZE_MAX || at->atoms[i] < at->atoms[best]))
            best = i;
    return best;
}

static void begin(const search *at, const nninfer_graph *graph, const nn_capacities *chosen) {
    const nn_algebra *algebra = at->algebra;
    for (size_t i = 0; i < graph->input_count; i++)
        for (int axis = 0; axis < graph->inputs[i].info.shape.rank; axis++)
            if (input_size(graph, i, axis).formula)
                at->wanted[nn_symbol_of(input_size(graph, i, axis))] = chosen->goals[i].dims[axis];
    for (size_t i = 0; i < algebra->atom_count; i++)
        at->atoms[i] = before_call(&algebra->atoms[i]);
    for (size_t i = 0; i < algebra->known_count; i++) {
        nninfer_size size = algebra->produced[i].size;
        if (size.formula) {
            at->atoms[nn_symbol_of(size)] = size.value;
            at->wanted[nn_symbol_of(size)] = chosen->wanted[i];
        }
    }
    for (size_t i = 0; i < algebra->atom_count; i++)
        at->chosen[i] = algebra->atoms[i].exact || at->atoms[i] == NN_UNKNOWN ||
                        (i == 0 && algebra->counts_rows);
}

static void describe(const search *at, const nninfer_graph *graph, const nn_capacities *chosen) {
    nninfer_shape *capacities = chosen->capacities, *buckets = chosen->buckets;
    for (size_t i = 0; i < at->algebra->known_count; i++) {
        nninfer_size size = at->algebra->produced[i].size;
        chosen->produced[i] = size.formula ? at->atoms[nn_symbol_of(size)] : size.value;
    }
    for (size_t i = 0; i < graph->input_count; i++) {
        capacities[i] = buckets[i] = graph->inputs[i].info.shape;
        for (int axis = 0; axis < capacities[i].rank; axis++) {
            nninfer_size size = input_size(graph, i, axis);
            bool follows = size.formula && at->follows[nn_symbol_of(size)];
            capacities[i].dims[axis] = size.formula ? at->atoms[nn_symbol_of(size)] : size.value;
            buckets[i].dims[axis] = follows ? 0 : chosen->goals[i].dims[axis];
        }
    }
}

nninfer_status nn_choose_capacities(const nninfer_graph *graph, int64_t slack,
                                    const nn_capacities *chosen) {
    const nn_algebra *algebra = graph->algebra;
    nn_arena arena = {0};
    size_t count = algebra->atom_count + 1;
    search at = {algebra,
                 slack,
                 NN_NEW(&arena, int64_t, count),
                 NN_NEW(&arena, int64_t, count),
                 NN_NEW(&arena, int64_t, count),
                 NN_NEW(&arena, int64_t, algebra->formula_count + 1),
                 NN_NEW(&arena, bool, count),
                 NN_NEW(&arena, bool, count),
                 NN_NEW(&arena, bool, count)};
    bool ready =
        at.atoms && at.trial && at.wanted && at.formulas && at.chosen && at.follows && at.moved;
    if (ready)
        begin(&at, graph, chosen);
    for (size_t symbol = 0; ready && (symbol = next_free(&at)) != SIZE_MAX;) {
        at.chosen[symbol] = true;
        grow(&at, symbol);
    }
    if (ready)
        describe(&at, graph, chosen);
    nn_arena_free(&arena);
    return ready ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}
