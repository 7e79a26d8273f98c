#include "core/import/onnx/pass.h"

#include "core/base/error.h"
#include "core/import/onnx/node.h"
#include "core/import/onnx/step.h"
#include "core/import/onnx/types.h"
#include "core/ir/constant.h"
#include "core/ir/produced.h"

#include <string.h>

/* ---- What depends on no input ---- */

/* Only those of the model's own graph are parameters, since names may repeat in other blocks. */
static void read_initializer(nn_onnx_pass *pass, const nn_onnx_name *name, bool is_parameter) {
    nn_onnx_binding *binding = &pass->bindings[name->id];
    nninfer_type type = NNINFER_FLOAT32;
    if (!nn_onnx_element_type(name->initializer->type, &type)) {
        nn_onnx_problem_add(&pass->problems, pass->graph, "tensor", name->name,
                            "the type %s is not supported",
                            nn_onnx_type_name(name->initializer->type));
        *binding = (nn_onnx_binding){nn_onnx_guess(pass->graph, NULL), true};
        return;
    }
    binding->value =
        nn_onnx_tensor_read(pass->graph, name->initializer, is_parameter ? name->name : NULL, type,
                            &pass->source->origin, true);
    if (!binding->value)
        nn_error_context("the tensor '%s'", name->name);
}

/* While constants are evaluated, a value's `uses` counts the readers still to come. */
static void hold(const nn_onnx_pass *pass, const nn_onnx_name *name) {
    if (name && pass->bindings[name->id].value)
        nn_value_of(pass->bindings[name->id].value)->base.uses += name->readers;
}

static void let_go(const nn_onnx_pass *pass, const nn_onnx_name *name) {
    nn_value *value = name ? nn_value_of(pass->bindings[name->id].value) : NULL;
    if (value && --value->base.uses == 0)
        nn_value_release(value);
}

static bool is_ready(const nn_onnx_pass *pass, const nn_onnx_step *step) {
    for (size_t i = 0; i < step->proto->n_inputs; i++) {
        const nn_onnx_binding *input =
            step->inputs[i] ? &pass->bindings[step->inputs[i]->id] : NULL;
        if (input && (!input->value || !input->value->data))
            return false;
    }
    nninfer_onnx_node node = {pass->graph};
    return !nn_onnx_find_claim(&node, nn_onnx_domain(step->proto->domain), step->proto->op_type) ||
           !nn_draws(node.type);
}

static nninfer_status init(nn_onnx_pass *pass, nn_onnx_source *source, nninfer_graph *graph) {
    *pass = (nn_onnx_pass){.source = source,
                           .graph = graph,
                           .bindings =
                               nn_graph_alloc(graph, source->name_count, sizeof *pass->bindings),
                           .done = nn_graph_alloc(graph, source->step_count, sizeof *pass->done)};
    return graph->status;
}

/* A branch may never be taken, so what fails in a nested block is left until it is reached. The
 * tensors in a function's nodes serve every call. */
static bool evaluate(nn_onnx_pass *pass, const nn_onnx_step *step) {
    nn_onnx_problems before = pass->problems;
    bool nested = step->block->owner;
    if (nested)
        pass->problems = (nn_onnx_problems){0};
    nn_onnx_map_step(pass, step, !step->block->function);
    if (!nested)
        return true;
    bool worked = !pass->problems.places;
    pass->problems = before;
    for (size_t k = 0; !worked && k < step->proto->n_outputs; k++)
        if (step->outputs[k])
            pass->bindings[step->outputs[k]->id] = (nn_onnx_binding){0};
    return worked;
}

// NOLINTNEXTLINE(misc-no-recursion): blocks have a bounded depth
static void evaluate_constants(nn_onnx_pass *pass, const nn_onnx_block *block) {
    for (size_t i = 0; i < block->name_count && !pass->graph->status; i++)
        if (block->names[i].initializer && block->names[i].readers) {
            read_initializer(pass, &block->names[i], !block->owner);
            hold(pass, &block->names[i]);
        }
    for (size_t i = 0; i < block->step_count && !pass->graph->status; i++) {
        const nn_onnx_step *step = block->steps[i];
        for (const nn_onnx_block *nested = step->nested; nested; nested = nested->next)
            evaluate_constants(pass, nested);
        if (step->nested || !is_ready(pass, step) || !evaluate(pass, step))
            continue;
        pass->done[step->id] = true;
        for (size_t k = 0; k < step->proto->n_outputs; k++)
            hold(pass, step->outputs[k]);
        for (size_t k = 0; k < step->proto->n_inputs; k++)
            let_go(pass, step->inputs[k]);
    }
}

nninfer_status nn_onnx_pass_begin(nn_onnx_pass *pass, nn_onnx_source *source,
                                  nninfer_graph *graph) {
    NN_TRY(init(pass, source, graph));
    evaluate_constants(pass, &source->top);
    for (size_t i = 0; i < graph->value_count; i++)
        graph->values[i]->base.uses = 0;
    return graph->status;
}

nninfer_status nn_onnx_pass_fork(nn_onnx_pass *pass, const nn_onnx_pass *begun,
                                 nninfer_graph *graph) {
    NN_TRY(init(pass, begun->source, graph));
    memcpy(pass->done, begun->done, begun->source->step_count * sizeof *pass->done);
    nn_graph_share_store(graph, begun->graph);
    for (size_t i = 0; i < begun->graph->value_count; i++)
        if (!nn_graph_import(graph, &begun->graph->values[i]->base))
            return graph->status;
    for (size_t i = 0; i < begun->source->name_count; i++) {
        nn_onnx_binding *binding = &pass->bindings[i];
        *binding = begun->bindings[i];
        if (binding->value)
            binding->value = &graph->values[nn_value_of(binding->value)->id]->base;
    }
    for (size_t i = 0; i < begun->graph->label_count; i++)
        nn_graph_add_label(graph, begun->graph->labels[i]);
    pass->problems = begun->problems;
    return graph->status;
}

/* ---- The rest ---- */

static void add_input(nn_onnx_pass *pass, const nn_onnx_name *name, const nninfer_shape *shape,
                      const nninfer_size *sizes) {
    nninfer_type type = NNINFER_FLOAT32;
    bool supported = nn_onnx_port_type(name->input, &type);
    const NnOnnx__TensorType *tensor = name->input->type ? name->input->type->tensor : NULL;
    if (!supported)
        nn_onnx_problem_add(&pass->problems, pass->graph, "input", name->name,
                            "the type %s is not supported",
                            tensor ? nn_onnx_type_name(tensor->element) : "sequence or map");
    pass->bindings[name->id] = (nn_onnx_binding){
        nn_graph_add_open_input(pass->graph, name->name, type, shape, sizes), !supported};
}

/* Where a guess has stopped the pass, only the file can say what the output is like. */
static void add_output(const nn_onnx_pass *pass, const nn_onnx_name *name) {
    const nn_onnx_binding *binding = &pass->bindings[name->id];
    if (!pass->graph->incomplete) {
        nninfer_add_output(pass->graph, name->name,
                           nn_onnx_as_declared(pass->graph, binding->value, name->output));
        return;
    }
    nninfer_type type = binding->value ? binding->value->type : NNINFER_FLOAT32;
    int rank = binding->value ? binding->value->shape.rank : 1;
    if (nn_onnx_port_type(name->output, &type) && name->output->type->tensor->shape)
        rank =
            (int)nninfer_min((int64_t)name->output->type->tensor->shape->n_dims, NNINFER_MAX_RANK);
    nn_graph_add_unknown_output(pass->graph, name->name, type, rank);
}

nninfer_status nn_onnx_pass_finish(nn_onnx_pass *pass, const nn_onnx_sizes *sizes) {
    const nn_onnx_source *source = pass->source;
    nninfer_graph *graph = pass->graph;
    for (size_t i = 0; i < source->input_count; i++) {
        add_input(pass, source->inputs[i], &sizes->shapes[i], sizes->inputs[i].sizes);
        pass->bindings[source->inputs[i]->id].poisoned |= pass->sizes_are_guesses;
    }
    nn_onnx_map_steps(pass, &source->top);
    for (size_t i = 0;
         i < source->output_count && !pass->problems.count && !pass->sizes_are_guesses; i++)
        add_output(pass, source->outputs[i]);
    return graph->status;
}
