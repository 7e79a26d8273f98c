/* A network from its widths alone, with seeded random weights. */
#include "tools/cli/commands.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool is_widths(const char *text) {
    size_t length = strspn(text, "0123456789-");
    return length && memchr(text, '-', length) && (!text[length] || text[length] == ':') &&
           !strchr(text, '.');
}

static const nninfer_value *add_dense(nninfer_graph *graph, const nninfer_value *x, int64_t units,
                                      uint64_t index) {
    /* He's scale keeps values near 1 at any depth. */
    float bound = sqrtf(6.0F / (float)x->count);
    const nninfer_value *weight =
        nninfer_add_random(graph, &(nninfer_shape){2, {units, x->count}}, 2 * index, -bound, bound);
    const nninfer_value *bias =
        nninfer_add_random(graph, &(nninfer_shape){1, {units}}, 2 * index + 1, -0.1F, 0.1F);
    return nninfer_add_node(graph, "dense", NNINFER_INPUTS(x, weight, bias),
                            NNINFER_SETTINGS({.name = "units", .number = (double)units}));
}

static void build(nninfer_graph *graph, void *user) {
    const char *text = user, *colon = strchr(text, ':');
    char *end = NULL, name[32] = "";
    nninfer_shape shape = {1, {strtoll(text, &end, 10)}};
    const nninfer_value *x = nninfer_add_input(graph, "input", NNINFER_FLOAT32, &shape);
    for (size_t index = 1; x && *end == '-'; index++) {
        snprintf(name, sizeof name, "fc%zu", index);
        nninfer_begin_layer(graph, name, NNINFER_STRATEGY_AUTO);
        x = add_dense(graph, x, strtoll(end + 1, &end, 10), index);
        if (*end == '-')
            x = nninfer_add_node(graph, colon ? colon + 1 : "relu", NNINFER_INPUTS(x), NULL);
    }
    nninfer_add_output(graph, name, x);
}

nninfer_status build_from_widths(const char *text, const nninfer_model_options *options,
                                 nninfer_model **model) {
    for (const char *width = text; width; width = *width == '-' ? width + 1 : NULL) {
        char *end = NULL;
        if (strtoll(width, &end, 10) < 1)
            return BAD_USAGE("%s: widths are positive numbers joined by dashes, as in 784-128-10",
                             text);
        width = end;
    }
    nninfer_status status = nninfer_model_build(text, build, (void *)text, options, model);
    return status ? FAIL(status, "%s: %s", text, nninfer_error()) : status;
}
