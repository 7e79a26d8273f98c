/* A kernel's first launch, on a row of zeros. It makes drivers that compile late do so now. It is
 * also the true test of a group's size: NVIDIA's driver reports a limit of 256 for every kernel,
 * and runs larger ones. */
#include "core/base/error.h"
#include "core/device/signals.h"
#include "core/exec/engine.h"

static nninfer_status bind_zeros(const nn_context *context, nn_queue *queue, cl_kernel kernel,
                                 size_t bytes, cl_mem *buffers, size_t index) {
    NN_TRY(nn_buffer_create(context, bytes, &buffers[index]));
    NN_TRY(nn_buffer_fill(queue, buffers[index], bytes, 0));
    return nn_launcher_set(kernel, index, sizeof(cl_mem), &buffers[index]);
}

static nninfer_status launch(const nn_context *context, nn_queue *queue, const nn_region *region,
                             const nn_dispatch *dispatch, cl_kernel kernel, cl_mem *buffers) {
    size_t argument = 0;
    for (const nn_place *place = region->places; place < region->places + region->place_count;
         place++)
        if (place->global)
            NN_TRY(bind_zeros(context, queue, kernel, nn_value_bytes(&place->value->base), buffers,
                              argument++));
    NN_TRY(nn_bind_constants(dispatch, kernel, &argument));
    if (dispatch->kernel.faults)
        NN_TRY(bind_zeros(context, queue, kernel, sizeof(cl_int), buffers, argument++));
    NN_TRY(nn_launcher_set(kernel, argument, sizeof(cl_uint2), &(cl_uint2){{0, 1}}));
    if (dispatch->kernel.takes_call)
        NN_TRY(nn_launcher_set(kernel, argument + 1, sizeof(cl_int4), &(cl_int4){{0}}));
    NN_TRY(nn_carry(&dispatch->kernel, kernel, NULL, 0));
    return nn_launch(queue, kernel, 1, (size_t)region->items);
}

nninfer_status nn_first_launch(const nn_context *context, const nn_region *region,
                               const nn_dispatch *dispatch, nn_kernel_facts *facts,
                               bool *launches) {
    cl_kernel kernel = NULL;
    cl_mem buffers[NN_MAX_ARGUMENTS] = {0};
    NN_TRY(nn_launcher_create(dispatch->program, NN_KERNEL_NAME, &kernel));
    nninfer_status status = nn_launcher_facts(context, kernel, facts);
    if (status == NNINFER_OK && facts->local_bytes <= nn_local_limit(context)) {
        nn_queue queue = {context->queue};
        nn_signals signals;
        nn_signals_guard(&signals);
        status = nn_queue_end(&queue, launch(context, &queue, region, dispatch, kernel, buffers));
        nn_signals_restore(&signals);
        *launches = status == NNINFER_OK;
        if (facts->group_limit < (size_t)region->items)
            status = NNINFER_OK;
    }
    nn_launcher_release(kernel);
    for (size_t i = 0; i < dispatch->kernel.buffer_count; i++)
        nn_buffer_release(&buffers[i]);
    return status;
}
