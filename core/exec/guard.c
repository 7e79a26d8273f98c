/* Catches kernels that read what nothing wrote, or write beyond their rows. */
#include "core/base/error.h"
#include "core/exec/lane.h"

static size_t bytes_of(const nn_lane *lane, size_t buffer, size_t rows) {
    return rows * lane->compiled->plan.row_bytes[buffer];
}

nninfer_status nn_guard_arm(nn_lane *lane, nn_queue *queue) {
    for (size_t i = 0; i < lane->compiled->plan.buffer_count; i++)
        NN_TRY(nn_buffer_fill(queue, lane->buffers[i],
                              bytes_of(lane, i, lane->rows) + NN_GUARD_BYTES, NN_POISON));
    return NNINFER_OK;
}

nninfer_status nn_guard_check(nn_lane *lane, nn_queue *queue) {
    for (size_t i = 0; i < lane->compiled->plan.buffer_count; i++) {
        uint8_t guard[NN_GUARD_BYTES];
        NN_TRY(nn_buffer_read(queue, lane->buffers[i], bytes_of(lane, i, lane->rows), sizeof guard,
                              guard));
        NN_TRY(nn_queue_finish(queue));
        for (size_t k = 0; k < sizeof guard; k++)
            if (guard[k] != NN_POISON)
                return NN_FAIL(NNINFER_ERROR_DEVICE,
                               "a kernel wrote %zu bytes beyond the end of buffer %zu", k, i);
    }
    return NNINFER_OK;
}
