#include "core/ir/budget.h"

#include "core/base/error.h"
#include "core/ir/registry.h"

/* What a model with no weights may spend. The fuzzers lower it, to try more models in a second. */
#ifndef NN_FREE_BYTES
#define NN_FREE_BYTES 0x1p30
#endif
static const double BYTES_PER_WEIGHT_BYTE = 32, OPERATIONS_PER_BYTE = 4;
static const double OPERATIONS_PER_ELEMENT = 8;

nninfer_status nn_budget_spend(nn_budget *budget, double bytes, double operations) {
    double most = NN_FREE_BYTES + BYTES_PER_WEIGHT_BYTE * budget->weight_bytes;
    if (budget->bytes + bytes > most)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "the constants that the model works out as it loads take more than %.0f "
                       "MiB, the limit for a model of its size",
                       most / 0x1p20);
    if (budget->operations + operations > most * OPERATIONS_PER_BYTE)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "the constants that the model works out as it loads take more than %.2g "
                       "operations, the limit for a model of its size",
                       most * OPERATIONS_PER_BYTE);
    budget->bytes += bytes;
    budget->operations += operations;
    return NNINFER_OK;
}

/* Only a type's stages know its work, so this asks them for their cost on a plain CPU. */
static double stage_operations(const nninfer_node *node) {
    static const nninfer_target cpu = {
        .vector = 4, .vector_registers = 16, .compute_units = 1, .local_bytes = INT32_MAX};
    static const nninfer_tile row = {.target = &cpu, .rows = 1, .tiles = 1, .items = 1};
    for (const nninfer_stage *const *stage = node->type->stages; stage && *stage; stage++) {
        nninfer_stage_plan plan = {0};
        if (nn_stage_suits(*stage, &cpu) && !(*stage)->plan(node, &row, 0, &plan))
            return plan.operations;
    }
    return 0;
}

double nn_node_operations(const nninfer_node *node) {
    double operations = 0;
    for (size_t i = 0; i < node->output_count; i++)
        operations += OPERATIONS_PER_ELEMENT * (double)node->outputs[i]->count;
    if (nn_is_map(node->type))
        return operations * (double)node->input_count;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->count == 0) /* not every stage can plan for that */
            return operations;
    return operations + stage_operations(node);
}
