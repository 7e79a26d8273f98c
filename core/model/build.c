/* The life of a model that a caller holds: its graph, and those for its open sizes. */
#include "core/base/api.h"
#include "core/base/error.h"
#include "core/model/shape_cache.h"

static nninfer_status check_options(const nninfer_model_options *options) {
    bool whole = options->shape_hints || !options->shape_hint_count;
    for (size_t i = 0; whole && i < options->output_count; i++)
        whole = options->outputs && options->outputs[i];
    for (size_t i = 0; whole && i < options->input_count; i++)
        whole = options->inputs && options->inputs[i];
    return whole ? NNINFER_OK
                 : NN_FAIL(NNINFER_ERROR_ARGUMENT,
                           "the options count an input, output or hint that is NULL");
}

nninfer_status nninfer_model_build(const char *name,
                                   void (*build)(nninfer_graph *graph, void *user), void *user,
                                   const nninfer_model_options *given, nninfer_model **result) {
    if (!name || !build || !result)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "nninfer_model_build was given NULL");
    *result = NULL;
    nninfer_model_options options;
    nninfer_model *model = NULL;
    NN_TRY(nn_read_options(&options, sizeof options, given));
    NN_TRY(check_options(&options));
    NN_TRY(nn_model_make(name, build, user, &options, &model));
    nninfer_status status =
        model->graph.source ? nn_shape_cache_create(model, &options) : NNINFER_OK;
    if (!model->graph.source && nninfer_model_reads_back(model)) /* `build` cannot be kept */
        status = NN_FAIL(NNINFER_ERROR_MODEL,
                         "only a model from a file may have sizes that depend on the data");
    if (status == NNINFER_OK)
        *result = model;
    else
        nninfer_model_release(model);
    return status;
}

void nninfer_model_release(nninfer_model *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) != 1)
        return;
    nn_shape_cache_free(model->shapes);
    nn_model_free(model);
}
