#include "core/runtime/dispatch/guard.h"

#include "core/base/error.h"

static size_t bytes_of(const nn_stream *stream, size_t buffer, size_t rows) {
    return rows * stream->executable->plan.row_bytes[buffer];
}

nninfer_status nn_guard_arm(nn_stream *stream, nn_queue *queue) {
    for (size_t i = 0; i < stream->executable->plan.buffer_count; i++)
        NN_TRY(nn_buffer_fill(queue, stream->buffers[i], 0,
                              bytes_of(stream, i, stream->rows) + NN_GUARD_BYTES, NN_POISON));
    return NNINFER_OK;
}

nninfer_status nn_guard_check(nn_stream *stream, nn_queue *queue) {
    for (size_t i = 0; i < stream->executable->plan.buffer_count; i++) {
        uint8_t guard[NN_GUARD_BYTES];
        NN_TRY(nn_buffer_read(queue, stream->buffers[i], bytes_of(stream, i, stream->rows),
                              sizeof guard, guard));
        NN_TRY(nn_queue_finish(queue));
        for (size_t k = 0; k < sizeof guard; k++)
            if (guard[k] != NN_POISON)
                return NN_FAIL(NNINFER_ERROR_DEVICE,
                               "a kernel wrote %zu bytes beyond the end of buffer %zu", k, i);
    }
    return NNINFER_OK;
}
