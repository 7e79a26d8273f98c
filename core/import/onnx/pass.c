#include "core/import/onnx/pass.h"

#include "core/base/error.h"
#include "core/import/onnx/node.h"
#include "core/import/onnx/rows.h"
#include "core/import/onnx/tensor.h"
#include "core/ir/constant.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_OPSET = 7, NEWEST_OPSET = 25, NEWEST_ML_OPSET = 5 };

#define NODE_PROBLEM(pass, step, ...) \
    nn_onnx_problem_add(&(pass)->problems, (pass)->graph, "node", (step)->label, __VA_ARGS__)

/* ---- Finding a mapping ---- */

static bool find_mapping(nn_onnx_pass *pass, const nn_onnx_step *step, nninfer_onnx_node *node) {
    const char *domain = nn_onnx_domain(step->proto->domain);
    if (!nn_onnx_find_claim(node, domain, step->proto->op_type)) {
        NODE_PROBLEM(pass, step, "the operator %s%s%s is not supported", domain, *domain ? "." : "",
                     step->proto->op_type);
        return false;
    }
    int64_t opset = nn_onnx_opset(pass->source, domain);
    int oldest = node->op->since ? node->op->since : *domain ? 1 : OLDEST_OPSET;
    int newest = !*domain                          ? NEWEST_OPSET
                 : strcmp(domain, NNINFER_ONNX_ML) ? INT32_MAX
                                                   : NEWEST_ML_OPSET;
    if (opset >= oldest && opset <= newest) {
        node->opset = (int)opset;
        return true;
    }
    if (opset > newest)
        NODE_PROBLEM(pass, step, "opset %" PRId64 " is not supported; the newest is %d", opset,
                     newest);
    else
        NODE_PROBLEM(pass, step, "%s is not supported at opset %" PRId64 "; the oldest is %d",
                     node->op->name, opset, oldest);
    return false;
}

/* ---- One node ---- */

static const nninfer_value *call_mapping(nn_onnx_pass *pass, nninfer_onnx_node *node) {
    size_t required = node->op->no_inputs ? 0 : node->op->inputs ? node->op->inputs : 1;
    for (size_t i = 0; i < required; i++)
        if (!nninfer_onnx_input(node, i))
            return nninfer_graph_fail(node->graph, "it lacks its input %zu", i);
    bool opaque = node->graph->algebra && !nn_follows_sizes(node->type);
    size_t values = node->graph->value_count;
    if (opaque && node->op->map && nn_any_open(node->inputs, node->input_count))
        nn_graph_distrust(node->graph);
    node->graph->author = node->type;
    const nninfer_value *first = node->op->map ? node->op->map(node) : nninfer_onnx_apply(node);
    node->graph->author = NULL;
    if (opaque && !node->graph->status)
        pass->plugins = nn_onnx_hash_additions(node->graph, values, pass->plugins);
    return first;
}

/* Turns a failed mapping into a problem, so that the pass can go on to find the others. Where
 * inputs are guesses, it keeps only what cannot be their fault. */
static void note_failure(nn_onnx_pass *pass, const nn_onnx_node *node, size_t last_guess) {
    pass->graph->status = NNINFER_OK;
    if (node->unsupported && last_guess <= 1)
        NODE_PROBLEM(pass, node->step, "%s with %s is not supported", node->base.op->name,
                     nninfer_error());
    else if (last_guess == 0)
        NODE_PROBLEM(pass, node->step, "%s: %s", node->base.op->name, nninfer_error());
}

/* False if the mapping passed over an attribute. */
static bool note_omissions(nn_onnx_pass *pass, const nn_onnx_node *node) {
    const NnOnnx__Node *proto = node->step->proto;
    bool complete = true;
    for (size_t i = 0; i < proto->n_attributes; i++)
        if (!node->attributes[i].read) {
            NODE_PROBLEM(pass, node->step, "the attribute '%s' of %s is not supported",
                         proto->attributes[i]->name, proto->op_type);
            complete = false;
        }
    for (size_t i = 0; i < proto->n_outputs; i++)
        if (!node->outputs[i] && nninfer_onnx_needs(&node->base, i))
            NODE_PROBLEM(pass, node->step, "the output '%s' of %s is not supported",
                         proto->outputs[i], proto->op_type);
    return complete;
}

/* Most operators keep their input's shape, so this often lets later nodes be checked. */
static const nninfer_value *guess(nninfer_graph *graph, const nninfer_value *like) {
    return (const nninfer_value *)nn_graph_add_value(graph, like ? like->type : NNINFER_FLOAT32,
                                                     like ? &like->shape : &(nninfer_shape){0});
}

/* False if memory runs out. */
static bool begin_node(const nn_onnx_pass *pass, const nn_onnx_step *step,
                       const nninfer_value *const *inputs, nn_onnx_node *node) {
    nninfer_graph *graph = pass->graph;
    const NnOnnx__Node *proto = step->proto;
    *node = (nn_onnx_node){
        .base = {.graph = graph, .inputs = inputs, .output_count = proto->n_outputs},
        .step = step,
        .origin = &pass->source->origin,
        .attributes = nn_graph_alloc(graph, proto->n_attributes, sizeof *node->attributes),
        .outputs = nn_graph_alloc(graph, proto->n_outputs, sizeof(void *))};
    for (size_t i = 0; i < proto->n_inputs; i++)
        node->base.input_count = step->inputs[i] ? i + 1 : node->base.input_count;
    return inputs && node->attributes && node->outputs;
}

static void map_step(nn_onnx_pass *pass, const nn_onnx_step *step, bool runs_once) {
    nninfer_graph *graph = pass->graph;
    const NnOnnx__Node *proto = step->proto;
    const nninfer_value **inputs = nn_graph_alloc(graph, proto->n_inputs + 1, sizeof(void *));
    nn_onnx_node node;
    if (!begin_node(pass, step, inputs, &node))
        return;
    node.runs_once = runs_once;
    size_t last_guess = 0; /* counted from 1 */
    for (size_t i = 0; i < proto->n_inputs; i++)
        if (step->inputs[i]) {
            inputs[i] = pass->bindings[step->inputs[i]->id].value;
            last_guess = pass->bindings[step->inputs[i]->id].poisoned ? i + 1 : last_guess;
        }

    bool mapped = find_mapping(pass, step, &node.base);
    if (mapped) {
        const nninfer_value *first = call_mapping(pass, &node.base);
        node.outputs[0] = first ? first : node.outputs[0];
        mapped = !graph->status && note_omissions(pass, &node);
        if (graph->status == NNINFER_ERROR_MODEL)
            note_failure(pass, &node, last_guess);
    }
    for (size_t i = 0; i < proto->n_outputs; i++)
        if (nninfer_onnx_needs(&node.base, i))
            pass->bindings[step->outputs[i]->id] =
                (nn_onnx_binding){node.outputs[i] ? node.outputs[i] : guess(graph, inputs[0]),
                                  !mapped || !node.outputs[i] || last_guess};
}

/* ---- What depends on no input ---- */

static void read_initializer(nn_onnx_pass *pass, const nn_onnx_name *name) {
    nn_onnx_binding *binding = &pass->bindings[name->id];
    nninfer_type type = NNINFER_FLOAT32;
    if (!nn_onnx_constant_type(name->initializer->type, name->cast_to, &type)) {
        nn_onnx_problem_add(&pass->problems, pass->graph, "tensor", name->name,
                            "the type %s is not supported",
                            nn_onnx_type_name(name->initializer->type));
        *binding = (nn_onnx_binding){guess(pass->graph, NULL), true};
        return;
    }
    binding->value = nn_onnx_tensor_read(pass->graph, name->initializer, name->name, type,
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
    return true;
}

static nninfer_status init(nn_onnx_pass *pass, nn_onnx_source *source, nninfer_graph *graph) {
    *pass = (nn_onnx_pass){.source = source,
                           .graph = graph,
                           .bindings =
                               nn_graph_alloc(graph, source->name_count, sizeof *pass->bindings),
                           .done = nn_graph_alloc(graph, source->step_count, sizeof *pass->done)};
    return graph->status;
}

nninfer_status nn_onnx_pass_begin(nn_onnx_pass *pass, nn_onnx_source *source,
                                  nninfer_graph *graph) {
    NN_TRY(init(pass, source, graph));
    for (size_t i = 0; i < source->name_count && !graph->status; i++)
        if (source->names[i].initializer && source->names[i].readers) {
            read_initializer(pass, &source->names[i]);
            hold(pass, &source->names[i]);
        }
    for (size_t i = 0; i < source->step_count && !graph->status; i++) {
        const nn_onnx_step *step = source->steps[i];
        if (!is_ready(pass, step))
            continue;
        map_step(pass, step, true);
        pass->done[i] = true;
        for (size_t k = 0; k < step->proto->n_outputs; k++)
            hold(pass, step->outputs[k]);
        for (size_t k = 0; k < step->proto->n_inputs; k++)
            let_go(pass, step->inputs[k]);
    }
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

nninfer_status nn_onnx_pass_finish(nn_onnx_pass *pass, const nn_onnx_sizes *sizes) {
    const nn_onnx_source *source = pass->source;
    nninfer_graph *graph = pass->graph;
    for (size_t i = 0; i < source->input_count; i++) {
        add_input(pass, source->inputs[i], &sizes->shapes[i], sizes->inputs[i].sizes);
        pass->bindings[source->inputs[i]->id].poisoned |= pass->sizes_are_guesses;
    }
    for (size_t i = 0; i < source->step_count && !graph->status; i++)
        if (!pass->done[i]) {
            nninfer_begin_layer(graph, source->steps[i]->label, NNINFER_STRATEGY_AUTO);
            map_step(pass, source->steps[i], false);
        }
    for (size_t i = 0;
         i < source->output_count && !pass->problems.count && !pass->sizes_are_guesses; i++)
        nninfer_add_output(graph, source->outputs[i]->name,
                           pass->bindings[source->outputs[i]->id].value);
    return graph->status;
}
