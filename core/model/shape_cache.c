#include "core/model/shape_cache.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/bucket.h"
#include "core/os/thread.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef struct entry {
    struct entry *next; /* used less recently */
    nninfer_model *bucket;
    nninfer_shape buckets[]; /* by input: that of each size, or 0 for any */
} entry;

/* What callers were told of one shape. They may keep it as long as the model. */
typedef struct told {
    struct told *next;
    nninfer_shape *shapes;
    nninfer_port ports[];
} told;

enum { TOLD_CHAINS = 256 };

typedef struct nn_shape_cache {
    nn_mutex lock;
    nn_arena arena;
    const nninfer_graph *first; /* the model's own graph, which has the source */
    nninfer_model_options options;
    entry *entries;
    told *told[TOLD_CHAINS];
} nn_shape_cache;

/* ---- Building ---- */

typedef struct {
    nn_shape_cache *cache;
    const nninfer_shape *shapes;
    bool exact;
} order;

static void fill(nninfer_graph *graph, void *user) {
    const order *wanted = user;
    const nninfer_graph *first = wanted->cache->first;
    graph->exact = wanted->exact;
    nn_graph_check(
        graph, first->source->build(first->source, graph, wanted->shapes, &wanted->cache->options));
}

static nninfer_status build(order wanted, nninfer_model **bucket) {
    return nn_model_make(wanted.cache->first->name, fill, &wanted, &wanted.cache->options, bucket);
}

static bool same_shapes(const nn_shape_cache *cache, const nninfer_shape *a,
                        const nninfer_shape *b) {
    for (size_t i = 0; i < cache->first->input_count; i++)
        if (!nninfer_shape_equal(&a[i], &b[i]))
            return false;
    return true;
}

/* Makes `made` a graph for these capacities, if there is one and it serves the call. */
static nninfer_status try_capacities(order call, const nninfer_shape *capacities, entry *made,
                                     bool *serves) {
    nninfer_model *bucket = NULL;
    nn_call_sizes sizes = {0};
    *serves = same_shapes(call.cache, capacities, call.shapes);
    nninfer_status status = *serves ? NNINFER_OK : build((order){call.cache, capacities}, &bucket);
    if (bucket)
        status = nn_graph_serves(&bucket->graph, call.shapes, &sizes, serves);
    nn_arena_free(&sizes.arena);
    if (bucket && *serves) {
        nn_model_drop(made->bucket);
        made->bucket = bucket;
    } else {
        nn_model_drop(bucket);
    }
    return status == NNINFER_ERROR_MODEL ? NNINFER_OK : status;
}

/* The conditions of the call's own graph lead to capacities. They miss a limit that only evaluating
 * constants shows, such as the end of a table that is gathered from; halving finds that. */
static nninfer_status widen(order call, const nninfer_graph *own, nninfer_shape *capacities,
                            entry *made) {
    bool serves = false;
    int64_t low = 0, high = 0;
    NN_TRY(nn_choose_capacities(own, INT32_MAX, capacities, made->buckets));
    NN_TRY(try_capacities(call, capacities, made, &serves));
    for (size_t i = 0; !serves && i < own->input_count; i++)
        for (int axis = 0; axis < capacities[i].rank; axis++)
            high = nninfer_max(high, capacities[i].dims[axis] - call.shapes[i].dims[axis] - 1);
    while (low < high) {
        int64_t slack = (low + high + 1) / 2;
        NN_TRY(nn_choose_capacities(own, slack, capacities, made->buckets));
        NN_TRY(try_capacities(call, capacities, made, &serves));
        low = serves ? slack : low;
        high = serves ? high : slack - 1;
    }
    return NNINFER_OK;
}

static nninfer_status add_entry(order call) {
    size_t count = call.cache->first->input_count;
    nninfer_model *own = NULL;
    nninfer_status status = build(call, &own);
    if (status == NNINFER_ERROR_MODEL) {
        nn_error_context("the model cannot take rows of %s", nninfer_shape_text(call.shapes).text);
        return NNINFER_ERROR_INPUT;
    }
    NN_TRY(status);
    entry *made = calloc(1, sizeof *made + count * sizeof *made->buckets);
    nninfer_shape *capacities = calloc(count, sizeof *capacities);
    if (made && capacities) {
        made->bucket = nn_model_retain(own);
        status = widen(call, &own->graph, capacities, made);
    } else {
        status = NN_OUT_OF_MEMORY();
    }
    free(capacities);
    nn_model_drop(own);
    if (status != NNINFER_OK) {
        nn_model_drop(made ? made->bucket : NULL);
        free(made);
        return status;
    }
    made->next = call.cache->entries;
    call.cache->entries = made;
    return NNINFER_OK;
}

/* ---- Finding ---- */

static bool in_bucket(const entry *each, order call) {
    for (size_t i = 0; i < call.cache->first->input_count; i++)
        for (int axis = 0; axis < call.shapes[i].rank; axis++)
            if (each->buckets[i].dims[axis] &&
                each->buckets[i].dims[axis] != nn_bucket_of(call.shapes[i].dims[axis]))
                return false;
    return each->bucket->graph.exact == call.exact;
}

/* Moves the entry that serves the call to the front, if there is one. */
static nninfer_status find_entry(order call, nn_call_sizes *sizes, bool *found) {
    *found = false;
    for (entry **link = &call.cache->entries; *link && !*found; link = &(*link)->next) {
        entry *each = *link;
        if (in_bucket(each, call))
            NN_TRY(nn_graph_serves(&each->bucket->graph, call.shapes, sizes, found));
        if (!*found)
            continue;
        *link = each->next;
        each->next = call.cache->entries;
        call.cache->entries = each;
        break;
    }
    return NNINFER_OK;
}

/* A graph that a session holds stays, since the session's kernels are found by it. */
static void evict(nn_shape_cache *cache) {
    size_t idle = 0;
    for (entry **link = &cache->entries; *link;) {
        entry *each = *link;
        if (atomic_load(&each->bucket->references) > 1 || ++idle <= NN_MAX_IDLE_GRAPHS) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        nn_model_drop(each->bucket);
        free(each);
    }
}

static nninfer_port port_in_call(const nn_port *port, const nn_call_sizes *sizes) {
    nninfer_port seen = port->info;
    for (int axis = 0; port->sizes && axis < seen.shape.rank; axis++)
        seen.shape.dims[axis] = nn_size_in_call(sizes, port->sizes[axis]);
    seen.elements = (size_t)nninfer_shape_count(&seen.shape);
    return seen;
}

static const told *tell(order call, const nninfer_graph *graph, const nn_call_sizes *sizes) {
    nn_shape_cache *cache = call.cache;
    size_t count = graph->input_count + graph->output_count;
    uint64_t hash = 0;
    for (size_t i = 0; i < graph->input_count; i++)
        hash = XXH3_64bits_withSeed(call.shapes[i].dims,
                                    (size_t)call.shapes[i].rank * sizeof(int64_t), hash);
    told **chain = &cache->told[hash % TOLD_CHAINS];
    for (const told *each = *chain; each; each = each->next)
        if (same_shapes(cache, each->shapes, call.shapes))
            return each;
    told *made = nn_arena_alloc(&cache->arena, 1, sizeof *made + count * sizeof *made->ports);
    nninfer_shape *shapes =
        nn_arena_copy(&cache->arena, call.shapes, graph->input_count, sizeof *shapes);
    if (!made || !shapes)
        return NULL;
    *made = (told){*chain, shapes};
    for (size_t i = 0; i < count; i++) {
        made->ports[i] = port_in_call(nn_graph_port(graph, i), sizes);
        made->ports[i].name = nn_graph_port(cache->first, i)->info.name;
    }
    return *chain = made;
}

static void explain_exact(nn_shape_binding *binding) {
    const nninfer_graph *graph = &binding->bucket->graph;
    size_t layer = graph->algebra->exact_layer;
    binding->why_exact =
        graph->exact ? "this way of running takes no padding" : "a size of 0 or 1 is never padded";
    if (!layer || graph->exact)
        return;
    nn_format(binding->reason.text, sizeof binding->reason.text,
              "the layer '%.140s' needs them fixed", graph->layers[layer - 1].name);
    binding->why_exact = binding->reason.text;
}

static nninfer_status bind(order call, nn_call_sizes *sizes, nn_shape_binding **result) {
    bool found = false;
    NN_TRY(find_entry(call, sizes, &found));
    if (!found) {
        NN_TRY(add_entry(call));
        NN_TRY(nn_graph_serves(&call.cache->entries->bucket->graph, call.shapes, sizes, &found));
    }
    nninfer_model *bucket = call.cache->entries->bucket;
    size_t count = bucket->graph.algebra->formula_count;
    const told *ports = tell(call, &bucket->graph, sizes);
    nn_shape_binding *binding =
        ports ? malloc(sizeof *binding + count * sizeof *binding->values) : NULL;
    if (!binding)
        return NN_OUT_OF_MEMORY();
    *binding = (nn_shape_binding){ports->shapes, ports->ports, nn_model_retain(bucket)};
    for (size_t i = 0; i < count; i++)
        binding->values[i] = nn_size_argument(sizes->formulas[i]);
    if (!bucket->graph.padded)
        explain_exact(binding);
    *result = binding;
    return NNINFER_OK;
}

nninfer_status nn_shape_cache_bind(nninfer_model *model, const nninfer_shape *shapes, bool exact,
                                   nn_shape_binding **binding) {
    nn_call_sizes sizes = {0};
    nn_mutex_lock(&model->shapes->lock);
    nninfer_status status = bind((order){model->shapes, shapes, exact}, &sizes, binding);
    evict(model->shapes);
    nn_mutex_unlock(&model->shapes->lock);
    nn_arena_free(&sizes.arena);
    return status;
}

void nn_shape_binding_free(nn_shape_binding *binding) {
    if (binding)
        nn_model_drop(binding->bucket);
    free(binding);
}

/* Each extent takes in the fixed sizes down to the next. */
nn_valid_region nn_binding_region(const nn_shape_binding *binding, size_t port, size_t rows) {
    const nn_port *padded = nn_graph_port(&binding->bucket->graph, port);
    nn_extents all = nn_extents_of(&padded->value->base);
    nninfer_shape used = {(int)nninfer_max(all.count, 1)}, whole = used;
    int64_t inner = 1;
    used.dims[0] = whole.dims[0] = 1;
    for (int i = all.count - 1; i >= 0; i--) {
        used.dims[i] = binding->values[all.of[i].size.formula->id] * all.of[i].stride / inner;
        whole.dims[i] = all.of[i].size.value * all.of[i].stride / inner;
        inner *= whole.dims[i];
    }
    return nn_valid_region_of(rows * (size_t)(padded->value->base.count / inner), &used, &whole,
                              padded->info.type);
}

/* ---- The cache ---- */

static nninfer_status copy_options(nn_shape_cache *cache, const nninfer_model_options *options) {
    size_t types = 0;
    while (options->layer_types && options->layer_types[types])
        types++;
    const char **outputs = NN_NEW(&cache->arena, const char *, cache->first->output_count);
    const nninfer_layer_type **extra = NN_NEW(&cache->arena, const nninfer_layer_type *, types + 1);
    if (!outputs || !extra)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < cache->first->output_count; i++)
        outputs[i] = cache->first->outputs[i].info.name;
    for (size_t i = 0; i < types; i++)
        extra[i] = options->layer_types[i];
    cache->options = (nninfer_model_options){.size = sizeof cache->options,
                                             .outputs = outputs,
                                             .output_count = cache->first->output_count,
                                             .layer_types = extra,
                                             .half_tensors = options->half_tensors};
    return NNINFER_OK;
}

/* At small sizes an image may shrink to one pixel, and formulas then give way to numbers. A graph
 * for larger ones may still show which of the outputs' sizes are open. */
static nninfer_status build_clearer(nn_shape_cache *cache, nninfer_model **clearer) {
    const nninfer_graph *first = cache->first;
    nninfer_shape *shapes = NN_NEW(&cache->arena, nninfer_shape, first->input_count);
    for (const int64_t *guess = NN_SIZE_GUESSES + 1; shapes && *guess > 1; guess++) {
        for (size_t i = 0; i < first->input_count; i++) {
            shapes[i] = first->inputs[i].info.shape;
            for (int axis = 0; axis < shapes[i].rank; axis++)
                if (first->source->symbols[i].of[axis])
                    shapes[i].dims[axis] = *guess;
        }
        nninfer_status status = build((order){cache, shapes}, clearer);
        if (status ? status != NNINFER_ERROR_MODEL : (*clearer)->graph.ports_known)
            return status;
        nn_model_drop(*clearer);
        *clearer = NULL;
    }
    return shapes ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}

static void open_ports(nninfer_graph *graph, const nninfer_graph *witness) {
    for (size_t i = 0; i < graph->input_count + graph->output_count; i++) {
        nninfer_port *port = &nn_graph_port(graph, i)->info;
        const nn_port *seen = nn_graph_port(witness, i);
        bool known = witness->ports_known && seen->info.shape.rank == port->shape.rank;
        for (int axis = 0; axis < port->shape.rank; axis++)
            if (i < graph->input_count ? graph->source->symbols[i].of[axis] != NULL
                                       : !known || (seen->sizes && seen->sizes[axis].formula) ||
                                             seen->info.shape.dims[axis] != port->shape.dims[axis])
                port->shape.dims[axis] = NNINFER_OPEN_SIZE;
        port->elements = 0;
    }
}

nninfer_status nn_shape_cache_create(nninfer_model *model, const nninfer_model_options *options) {
    nn_shape_cache *cache = model->shapes = calloc(1, sizeof *cache);
    if (!cache)
        return NN_OUT_OF_MEMORY();
    nn_mutex_init(&cache->lock);
    cache->first = &model->graph;
    nninfer_model *clearer = NULL;
    NN_TRY(copy_options(cache, options));
    if (!model->graph.ports_known)
        NN_TRY(build_clearer(cache, &clearer));
    open_ports(&model->graph, clearer ? &clearer->graph : &model->graph);
    nn_model_drop(clearer);
    return NNINFER_OK;
}

size_t nn_shape_cache_count(nn_shape_cache *cache) {
    size_t count = 0;
    nn_mutex_lock(&cache->lock);
    for (const entry *each = cache->entries; each; each = each->next)
        count++;
    nn_mutex_unlock(&cache->lock);
    return count;
}

void nn_shape_cache_free(nn_shape_cache *cache) {
    if (!cache)
        return;
    while (cache->entries) {
        entry *each = cache->entries;
        cache->entries = each->next;
        nn_model_drop(each->bucket);
        free(each);
    }
    nn_mutex_destroy(&cache->lock);
    nn_arena_free(&cache->arena);
    free(cache);
}
