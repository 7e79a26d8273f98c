#include "core/model/family.h"

#include "core/base/error.h"
#include "core/model/twins.h"
#include "core/os/thread.h"

#include <stdlib.h>
#include <string.h>

/* The lengths of a call. Open axes of one size have one length. */
typedef struct {
    int64_t of[NN_MAX_LENGTHS];
} lengths;

/* The member for all shapes that have one pattern. */
typedef struct bucket {
    struct bucket *next;
    const nninfer_shape *pattern;
    lengths class, capacity; /* the second is less where the model takes no more */
    nninfer_model *member;
    const char *refusal; /* instead */
} bucket;

typedef struct nn_family {
    nn_mutex lock;
    nn_arena arena;
    const nninfer_graph *first; /* the model's own graph, which has the source */
    nninfer_model_options options;
    nninfer_shape *shapes, *pattern; /* by input, for the member being built */
    nninfer_model **members;
    size_t member_count;
    bucket *buckets;
    nn_sizing *sizings;
} nn_family;

/* ---- Members ---- */

static void fill(nninfer_graph *graph, void *user) {
    nn_family *family = user;
    nn_source *source = family->first->source;
    nn_graph_check(graph, source->build(source, graph, family->shapes, &family->options));
}

/* In a pattern, an axis of length n has the size -1 - n. */
static nninfer_status build(nn_family *family, const nninfer_shape *pattern, lengths sizes,
                            nninfer_model **member) {
    for (size_t i = 0; i < family->first->input_count; i++) {
        family->shapes[i] = pattern[i];
        for (int axis = 0; axis < pattern[i].rank; axis++)
            if (pattern[i].dims[axis] < 0)
                family->shapes[i].dims[axis] = sizes.of[-1 - pattern[i].dims[axis]];
    }
    return nninfer_model_build(family->first->name, fill, family, &family->options, member);
}

/* Takes a reference of the family's own. */
static nninfer_status keep(nn_family *family, nninfer_model *member) {
    nninfer_model **members = nn_arena_grow(&family->arena, (void *)family->members,
                                            family->member_count, sizeof(nninfer_model *));
    if (!members)
        return NNINFER_ERROR_MEMORY;
    members[family->member_count++] = nn_model_retain(member);
    family->members = members;
    return NNINFER_OK;
}

/* ---- Buckets ---- */

/* 4, 8, 16, 32, 64, and then 96, 128, 192, 256 and so on, where padding costs more. */
static int64_t class_of(int64_t length) {
    int64_t size = 4;
    while (size < length)
        size *= 2;
    return size > 64 && length <= size / 4 * 3 ? size / 4 * 3 : size;
}

/* A size of 1 stays fixed, because it broadcasts. So do sizes for which no length is left. */
static lengths find_pattern(nn_family *family, const nninfer_shape *shapes) {
    lengths found = {0};
    for (size_t i = 0; i < family->first->input_count; i++) {
        family->pattern[i] = shapes[i];
        for (int axis = 0; axis < shapes[i].rank; axis++) {
            int64_t size = shapes[i].dims[axis];
            int length = 0;
            while (length < NN_MAX_LENGTHS && found.of[length] && found.of[length] != size)
                length++;
            if (length == NN_MAX_LENGTHS || size == 1 ||
                !family->first->source->symbols[i].of[axis])
                continue;
            found.of[length] = size;
            family->pattern[i].dims[axis] = -1 - length;
        }
    }
    return found;
}

/* Makes the bucket's member one for these sizes, if the model takes them. */
static nninfer_status try_capacity(nn_family *family, bucket *made, lengths sizes, bool *taken) {
    nninfer_model *member = NULL;
    nninfer_status status = build(family, made->pattern, sizes, &member);
    *taken = status == NNINFER_OK;
    if (!*taken)
        return status == NNINFER_ERROR_MODEL ? NNINFER_OK : status;
    nninfer_model_release(made->member);
    made->member = member;
    made->capacity = sizes;
    return NNINFER_OK;
}

/* Builds for the class or, if the model ends before that (as a table of positions does), for the
 * most that it takes. */
static nninfer_status build_largest(nn_family *family, bucket *made, lengths wanted) {
    bool whole = false, taken = false;
    made->capacity = wanted;
    NN_TRY(try_capacity(family, made, made->class, &whole));
    for (int length = 0; length < NN_MAX_LENGTHS && wanted.of[length] && !whole; length++)
        for (int64_t low = wanted.of[length], high = made->class.of[length]; low <= high;) {
            lengths sizes = made->capacity;
            sizes.of[length] = (low + high) / 2;
            NN_TRY(try_capacity(family, made, sizes, &taken));
            if (taken)
                low = sizes.of[length] + 1;
            else
                high = sizes.of[length] - 1;
        }
    return made->member ? NNINFER_OK : NNINFER_ERROR_MODEL;
}

/* A slightly shorter twin shows which axes follow which length. */
static nninfer_status mark_lengths(nn_family *family, const bucket *made) {
    nn_padding padding = {{1, made->class.of[1] ? 2 : 0}};
    lengths shorter = {
        {made->capacity.of[0] - padding.of[0], made->capacity.of[1] - padding.of[1]}};
    nninfer_model *twin = NULL;
    NN_TRY(build(family, made->pattern, shorter, &twin));
    nninfer_status status = nn_prove_padding(&twin->graph, &made->member->graph, padding, true);
    nninfer_model_release(twin);
    made->member->graph.padded = true;
    return status;
}

static bool same_shapes(const nn_family *family, const nninfer_shape *a, const nninfer_shape *b) {
    for (size_t i = 0; i < family->first->input_count; i++)
        if (!nninfer_shape_equal(&a[i], &b[i]))
            return false;
    return true;
}

/* That a model is invalid for other sizes, or not fit for padding, is no error of this call. */
static nninfer_status note_refusal(nn_family *family, nninfer_status status, const char **refusal) {
    if (status != NNINFER_ERROR_MODEL)
        return status;
    *refusal = nn_arena_string(&family->arena, nninfer_error());
    return *refusal ? NNINFER_OK : NNINFER_ERROR_MEMORY;
}

static nninfer_status find_bucket(nn_family *family, lengths wanted, const bucket **result) {
    lengths class = {{class_of(wanted.of[0]), wanted.of[1] ? class_of(wanted.of[1]) : 0}};
    for (*result = family->buckets; *result; *result = (*result)->next)
        if (!memcmp(&(*result)->class, &class, sizeof class) &&
            same_shapes(family, (*result)->pattern, family->pattern))
            return NNINFER_OK;
    bucket *made = NN_NEW(&family->arena, bucket, 1);
    const nninfer_shape *pattern =
        nn_arena_copy(&family->arena, family->pattern, family->first->input_count, sizeof *pattern);
    if (!made || !pattern)
        return NNINFER_ERROR_MEMORY;
    *made = (bucket){family->buckets, pattern, class};
    nninfer_status status = build_largest(family, made, wanted);
    if (status == NNINFER_OK)
        status = mark_lengths(family, made);
    if (status == NNINFER_OK)
        status = keep(family, made->member);
    nninfer_model_release(made->member);
    NN_TRY(note_refusal(family, status, &made->refusal));
    *result = family->buckets = made;
    return NNINFER_OK;
}

/* ---- Sizings ---- */

/* Sets either the member or `why_exact`. */
static nninfer_status try_padding(nn_family *family, const nninfer_graph *exact, nn_sizing *made) {
    lengths wanted = find_pattern(family, made->shapes);
    const bucket *found = NULL;
    if (made->asked_exact || !wanted.of[0]) {
        made->why_exact = made->asked_exact ? "this way of running takes no padding"
                                            : "a size of 1 is never padded";
        return NNINFER_OK;
    }
    NN_TRY(find_bucket(family, wanted, &found));
    made->why_exact = found->refusal;
    if (found->refusal)
        return NNINFER_OK;
    nn_padding padding = {{(int32_t)(found->capacity.of[0] - wanted.of[0]),
                           (int32_t)(found->capacity.of[1] - wanted.of[1])}};
    NN_TRY(note_refusal(family, nn_prove_padding(exact, &found->member->graph, padding, false),
                        &made->why_exact));
    if (!made->why_exact) {
        made->member = found->member;
        made->padding = padding;
    }
    return NNINFER_OK;
}

static nninfer_status add_sizing(nn_family *family, nninfer_model *exact, nn_sizing made) {
    size_t count = exact->graph.input_count + exact->graph.output_count;
    nninfer_port *ports = NN_NEW(&family->arena, nninfer_port, count);
    made.shapes =
        nn_arena_copy(&family->arena, made.shapes, exact->graph.input_count, sizeof *made.shapes);
    if (!ports || !made.shapes)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        ports[i] = nn_graph_port(&exact->graph, i)->info;
        ports[i].name = nn_graph_port(family->first, i)->info.name;
    }
    made.ports = ports;
    NN_TRY(try_padding(family, &exact->graph, &made));
    if (!made.member)
        NN_TRY(keep(family, made.member = exact));
    nn_sizing *sizing = nn_arena_copy(&family->arena, &made, 1, sizeof made);
    if (!sizing)
        return NNINFER_ERROR_MEMORY;
    family->sizings = sizing;
    return NNINFER_OK;
}

static nninfer_status find_sizing(nn_family *family, const nninfer_shape *shapes, bool exact,
                                  const nn_sizing **sizing) {
    for (*sizing = family->sizings; *sizing; *sizing = (*sizing)->next)
        if ((*sizing)->asked_exact == exact && same_shapes(family, (*sizing)->shapes, shapes))
            return NNINFER_OK;
    nninfer_model *member = NULL;
    nninfer_status status = build(family, shapes, (lengths){0}, &member);
    if (status == NNINFER_ERROR_MODEL) {
        nn_error_context("the model cannot take rows of %s", nninfer_shape_text(shapes).text);
        return NNINFER_ERROR_INPUT;
    }
    NN_TRY(status);
    status = add_sizing(family, member, (nn_sizing){family->sizings, shapes, exact});
    nninfer_model_release(member);
    *sizing = family->sizings;
    return status;
}

nninfer_status nn_family_size(nninfer_model *model, const nninfer_shape *shapes, bool exact,
                              nn_sizing **sizing) {
    const nn_sizing *found = NULL;
    nn_mutex_lock(&model->family->lock);
    nninfer_status status = find_sizing(model->family, shapes, exact, &found);
    nn_mutex_unlock(&model->family->lock);
    NN_TRY(status);
    *sizing = malloc(sizeof **sizing);
    if (!*sizing)
        return NN_OUT_OF_MEMORY();
    **sizing = *found;
    nn_model_retain(found->member);
    return NNINFER_OK;
}

void nn_sizing_free(nn_sizing *sizing) {
    if (sizing)
        nninfer_model_release(sizing->member);
    free(sizing);
}

nn_corner nn_sizing_corner(const nn_sizing *sizing, size_t port, size_t rows) {
    const nninfer_port *padded = &nn_graph_port(&sizing->member->graph, port)->info;
    return nn_corner_of(rows, &sizing->ports[port].shape, &padded->shape, padded->type);
}

/* ---- The family ---- */

static nninfer_status copy_options(nn_family *family, const nninfer_model_options *options) {
    size_t types = 0;
    while (options->layer_types && options->layer_types[types])
        types++;
    const char **outputs = NN_NEW(&family->arena, const char *, family->first->output_count);
    const nninfer_layer_type **extra =
        NN_NEW(&family->arena, const nninfer_layer_type *, types + 1);
    if (!outputs || !extra)
        return NNINFER_ERROR_MEMORY;
    for (size_t i = 0; i < family->first->output_count; i++)
        outputs[i] = family->first->outputs[i].info.name;
    for (size_t i = 0; i < types; i++)
        extra[i] = options->layer_types[i];
    family->options = (nninfer_model_options){.size = sizeof family->options,
                                              .outputs = outputs,
                                              .output_count = family->first->output_count,
                                              .layer_types = extra,
                                              .half_tensors = options->half_tensors};
    return NNINFER_OK;
}

/* A twin with other sizes, near enough for the model to take them, shows which outputs follow. */
static nninfer_status build_twin(nn_family *family, nninfer_model **twin) {
    const nninfer_graph *graph = family->first;
    nninfer_status status = NNINFER_ERROR_MODEL;
    for (int64_t quarters = 8; quarters && status == NNINFER_ERROR_MODEL; quarters -= 2) {
        for (size_t i = 0; i < graph->input_count; i++) {
            nninfer_shape *shape = &family->pattern[i];
            *shape = graph->inputs[i].info.shape;
            for (int axis = 0; axis < shape->rank; axis++)
                if (graph->source->symbols[i].of[axis])
                    shape->dims[axis] = shape->dims[axis] * quarters / 4;
        }
        if (quarters != 4)
            status = build(family, family->pattern, (lengths){0}, twin);
    }
    return status == NNINFER_ERROR_MODEL ? NNINFER_OK : status;
}

static void open_ports(nninfer_graph *graph, const nninfer_model *twin) {
    for (size_t i = 0; i < graph->input_count + graph->output_count; i++) {
        nninfer_port *port = &nn_graph_port(graph, i)->info;
        bool input = i < graph->input_count;
        for (int axis = 0; axis < port->shape.rank; axis++)
            if (input ? graph->source->symbols[i].of[axis] != NULL
                      : !twin || nn_graph_port(&twin->graph, i)->info.shape.dims[axis] !=
                                     port->shape.dims[axis])
                port->shape.dims[axis] = NNINFER_OPEN_SIZE;
        port->elements = 0;
    }
}

nninfer_status nn_family_found(nninfer_model *model, const nninfer_model_options *options) {
    nn_family *family = model->family = calloc(1, sizeof *family);
    if (!family)
        return NN_OUT_OF_MEMORY();
    nn_mutex_init(&family->lock);
    family->first = &model->graph;
    family->shapes = NN_NEW(&family->arena, nninfer_shape, model->graph.input_count);
    family->pattern = NN_NEW(&family->arena, nninfer_shape, model->graph.input_count);
    if (!family->shapes || !family->pattern)
        return NNINFER_ERROR_MEMORY;
    nninfer_model *twin = NULL;
    NN_TRY(copy_options(family, options));
    NN_TRY(build_twin(family, &twin));
    open_ports(&model->graph, twin);
    nninfer_model_release(twin);
    return NNINFER_OK;
}

void nn_family_free(nn_family *family) {
    if (!family)
        return;
    for (size_t i = 0; i < family->member_count; i++)
        nninfer_model_release(family->members[i]);
    nn_mutex_destroy(&family->lock);
    nn_arena_free(&family->arena);
    free(family);
}
