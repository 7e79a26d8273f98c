#include "core/compile/transfer_mode.h"

/* Up to this much data a copy is cheaper than any further OpenCL command. */
static const size_t MAX_MAPPED_BYTES = 128 << 10;
/* A GPU may write this much of a single row's results over the bus, whatever its inputs take. */
static const size_t MAX_WRITTEN_BYTES = 256 << 10;
static const size_t MAX_REREAD_BYTES = 32 << 10;
/* Small enough for copying to overlap computing, and large enough to fill a GPU. */
static const size_t STAGED_SLICE_BYTES = 16 << 20;

/* A GPU does not cache host memory: every part of a tile fetches its inputs over the bus again. */
static bool rereads_inputs(const nn_plan *plan) {
    size_t reread = 0;
    for (const nn_region *region = plan->regions; region < plan->regions + plan->region_count;
         region++)
        for (const nn_operand *operand = region->operands;
             operand < region->operands + region->operand_count; operand++)
            if (operand->port && !operand->state && !operand->written)
                reread += (size_t)(region->parts - 1) * nn_value_bytes(&operand->value->base);
    return plan->request.limits.transfer_bytes_per_ns > 0 &&
           reread * (size_t)plan->request.rows > MAX_REREAD_BYTES;
}

void nn_choose_transfer(nn_executable *executable) {
    const nn_plan *plan = &executable->plan;
    const nn_overrides *overrides = &executable->device->settings->overrides;
    size_t bytes = (size_t)plan->request.rows * nn_plan_visible_bytes(plan);
    bool may_share = !overrides->guard && !overrides->staged;
    /* Only where a wait tells of a failed kernel, since no read then follows it. */
    executable->maps_fault = executable->faults && may_share &&
                             executable->context->device->halts_on_fault &&
                             nn_mapping_works(executable->context);
    size_t inputs = nn_plan_visible_bytes_before(plan, plan->request.steps->input_count);
    bool small = bytes <= MAX_MAPPED_BYTES ||
                 (plan->request.rows == 1 && plan->request.limits.transfer_bytes_per_ns > 0 &&
                  bytes - inputs <= MAX_WRITTEN_BYTES);
    if (may_share && small && nn_mapping_works(executable->context)) {
        executable->input_transfer =
            inputs > MAX_MAPPED_BYTES || nn_takes_inline_input(executable) || rereads_inputs(plan)
                ? NN_STAGED
                : NN_MAPPED;
        executable->output_transfer = NN_MAPPED;
    } else if (may_share && executable->context->device->info.shares_host_memory &&
               !executable->graph->padded) {
        executable->input_transfer = executable->output_transfer = NN_IN_PLACE;
        (void)nn_mapping_works(executable->context); /* for nn_shares_address */
    } else {
        executable->input_transfer = executable->output_transfer = NN_STAGED;
        int64_t slices = nninfer_ceil_div((int64_t)bytes, (int64_t)STAGED_SLICE_BYTES);
        executable->host_rows =
            (size_t)nninfer_ceil_div(plan->request.rows, nninfer_max(slices, 1));
    }
}
