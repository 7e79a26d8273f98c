/* nninfer_model_emit */
#include "core/base/error.h"
#include "core/base/path.h"
#include "core/base/replace.h"
#include "core/codegen/function.h"
#include "core/codegen/prefix.h"
#include "core/model/model.h"
#include "core/passes/halves.h"
#include "core/plan/emitted.h"

#include <string.h>

typedef struct {
    const char *source;
    char function[NN_MAX_PATH], weights[NN_MAX_PATH];
} emit_names;

static nninfer_status find_names(const nninfer_model *model, const char *path, emit_names *names) {
    const char *name = nn_path_name(path), *extension = nn_path_extension(path);
    if (!nn_path_is(path, ".cl"))
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%s: a model is emitted as a .cl file", path);
    if (nn_format(names->weights, sizeof names->weights, "%.*s.weights", (int)(extension - path),
                  path) >= (int)sizeof names->weights)
        return NN_FAIL(NNINFER_ERROR_FILE, "%s: the name is too long", path);
    names->source = path;
    nn_format(names->function, sizeof names->function, "%.*s", (int)(extension - name), name);
    const char *refusal = nn_refuse_prefix(names->function);
    if (refusal)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "%s: the function cannot be named '%s': %s", path,
                       names->function, refusal);
    return nn_model_check_pair(model, path, names->weights);
}

static nninfer_status make_plan(nn_arena *arena, const nninfer_model *model,
                                nninfer_precision precision, nn_steps *steps, nn_plan *plan) {
    if (nninfer_model_reads_back(model))
        return NN_FAIL(NNINFER_ERROR_PLAN, "some of its sizes depend on the data");
    if (model->shapes)
        return NN_FAIL(NNINFER_ERROR_PLAN,
                       "it has open sizes; fix them by shape hints. A state cannot grow");
    if (precision == NNINFER_PRECISION_F16)
        NN_TRY(nn_graph_check_halved_weights(&model->graph));
    NN_TRY(nn_steps_make(arena, &model->graph, NULL, 0, steps));
    return nn_plan_emitted(arena, steps, precision, plan);
}

static nninfer_status generate(nn_arena *arena, const nn_plan *plan, const char *name,
                               nn_kernel *kernel, nn_text *file) {
    nn_text source = {0};
    nninfer_status status =
        nn_kernel_generate(arena, plan, 0, (nn_kernel_options){0}, kernel, &source);
    if (!status)
        nn_write_function_file(file, plan->request.steps, kernel, nn_text_string(&source), name);
    nn_text_free(&source);
    return status ? status : nn_text_status(file);
}

/* Neither file is replaced until both are whole. */
static nninfer_status write_files(nn_arena *arena, const emit_names *names, const nn_kernel *kernel,
                                  const nn_text *source) {
    size_t bytes = nn_function_weight_bytes(kernel);
    unsigned char *packed = NN_NEW(arena, unsigned char, bytes);
    if (!packed)
        return NNINFER_ERROR_MEMORY;
    NN_TRY(nn_kernel_pack(kernel, packed));
    nn_draft text = {0}, weights = {0};
    nninfer_status status = nn_draft_write(
        &text, names->source, &(nn_bytes){(unsigned char *)source->data, source->length}, 1);
    if (!status)
        status = nn_draft_write(&weights, names->weights, &(nn_bytes){packed, bytes}, 1);
    if (!status)
        status = nn_commit_with_weights(&text, &weights, names->source);
    nn_draft_discard(&text);
    nn_draft_discard(&weights);
    return status;
}

nninfer_status nninfer_model_emit(const nninfer_model *model, const char *path,
                                  const nninfer_emit_options *given) {
    nninfer_emit_options options;
    emit_names names;
    if (!model || !path)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "nninfer_model_emit was given NULL");
    NN_TRY(nn_read_options(&options, sizeof options, given));
    if ((unsigned)options.precision > NNINFER_PRECISION_F16)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "there is no precision %d", (int)options.precision);
    NN_TRY(find_names(model, path, &names));
    nn_arena arena = {0};
    nn_text source = {0};
    nn_steps steps;
    nn_plan plan;
    nn_kernel kernel;
    nninfer_status status = make_plan(&arena, model, options.precision, &steps, &plan);
    if (status == NNINFER_ERROR_PLAN)
        nn_error_context("the model cannot be emitted");
    if (!status)
        status = generate(&arena, &plan, names.function, &kernel, &source);
    if (!status)
        status = write_files(&arena, &names, &kernel, &source);
    nn_text_free(&source);
    nn_arena_free(&arena);
    return status;
}
