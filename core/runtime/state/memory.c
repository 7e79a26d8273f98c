#include "core/runtime/state/memory.h"

#include "core/base/error.h"
#include "core/os/memory.h"
#include "core/runtime/persistent/channel.h"

#include <string.h>

/* Enough that a driver which shares the host's memory uses it in place. */
enum { ALIGNMENT = 128 };

static nninfer_status allocate(nn_memory *memory, const nn_context *context, size_t bytes) {
    if (!context) {
        memory->host = nn_aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
        return memory->host ? NNINFER_OK : NN_OUT_OF_MEMORY();
    }
    nn_suspend_persistent();
    nninfer_status status = nn_buffer_create(context, bytes, &memory->buffer);
    nn_resume_persistent();
    return status;
}

nninfer_status nn_memory_reserve(nn_memory *memory, nn_home home, size_t bytes) {
    if (!(memory->host || memory->buffer) || !nn_same_device(memory->home, home) ||
        memory->bytes < bytes) {
        nn_memory_free(memory);
        NN_TRY(allocate(memory, home.context, bytes));
        memory->bytes = bytes;
    }
    cl_command_queue old = memory->home.queue;
    memory->home.context = home.context;
    if (old == home.queue)
        return NNINFER_OK;
    NN_TRY(nn_queue_retain(home.queue, &memory->home.queue));
    nn_queue_release(old);
    return NNINFER_OK;
}

void nn_memory_free(nn_memory *memory) {
    if (memory->buffer) {
        nn_suspend_persistent();
        nn_buffer_release(&memory->buffer);
        nn_resume_persistent();
    }
    nn_queue_release(memory->home.queue);
    nn_aligned_free(memory->host);
    *memory = (nn_memory){0};
}

nninfer_status nn_memory_settle(const nn_memory *memory) {
    return memory->home.queue ? nn_queue_finish(&(nn_queue){memory->home.queue}) : NNINFER_OK;
}

static nninfer_status copy_run(nn_queue *queue, nn_rows from, nn_rows to, size_t bytes) {
    if (from.memory->buffer)
        return nn_buffer_read(queue, from.memory->buffer, from.start, bytes,
                              to.memory->host + to.start);
    if (to.memory->buffer)
        return nn_buffer_write(queue, to.memory->buffer, to.start, bytes,
                               from.memory->host + from.start);
    memcpy(to.memory->host + to.start, from.memory->host + from.start, bytes);
    return NNINFER_OK;
}

static nninfer_status copy_rows(nn_queue *queue, nn_rows from, nn_rows to, size_t bytes,
                                size_t count) {
    if (from.memory->buffer && to.memory->buffer)
        return nn_buffer_copy(queue, (nn_runs){from.memory->buffer, from.start, from.pitch},
                              (nn_runs){to.memory->buffer, to.start, to.pitch}, bytes, count);
    if (from.pitch == bytes && to.pitch == bytes)
        return copy_run(queue, from, to, bytes * count);
    for (size_t row = 0; row < count; row++)
        NN_TRY(copy_run(queue, nn_rows_from(from, row), nn_rows_from(to, row), bytes));
    return NNINFER_OK;
}

nninfer_status nn_rows_copy(nn_rows from, nn_rows to, size_t bytes, size_t count) {
    if (bytes == 0 || count == 0)
        return NNINFER_OK;
    nn_queue queue = {(from.memory->buffer ? from : to).memory->home.queue};
    nninfer_status status = copy_rows(&queue, from, to, bytes, count);
    return queue.handle ? nn_queue_end(&queue, status) : status;
}

/* Rows that follow each other take one command, with what lies between them. */
static nninfer_status zero_rows(nn_queue *queue, nn_rows rows, size_t bytes, const size_t *indices,
                                size_t count) {
    for (size_t i = 0, run = 0; i < count; i += run) {
        size_t first = indices ? indices[i] : i, start = nn_rows_from(rows, first).start;
        for (run = 1; i + run < count && (!indices || indices[i + run] == first + run);)
            run++;
        size_t span = (run - 1) * rows.pitch + bytes;
        if (rows.memory->buffer)
            NN_TRY(nn_buffer_fill(queue, rows.memory->buffer, start, span, 0));
        else
            memset(rows.memory->host + start, 0, span);
    }
    return NNINFER_OK;
}

nninfer_status nn_rows_zero(nn_rows rows, size_t bytes, const size_t *indices, size_t count) {
    if (bytes == 0)
        return NNINFER_OK;
    nn_queue queue = {rows.memory->home.queue};
    nninfer_status status = zero_rows(&queue, rows, bytes, indices, count);
    return queue.handle ? nn_queue_end(&queue, status) : status;
}
