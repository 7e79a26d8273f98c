#include "core/runtime/state/slot.h"

#include "core/base/error.h"
#include "nninfer/tensor.h"

#include <stdlib.h>
#include <string.h>

/* A window slides along this many steps' worth of spare room, or its own length if that is more,
 * before it moves back to the start. So moving costs less than the steps' own writing. */
enum { SLIDING_STEPS = 8, PITCH_BYTES = 128 };

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

void nn_slot_free(nn_slot *slot) {
    nn_memory_free(&slot->memories[0]);
    nn_memory_free(&slot->memories[1]);
}

static void set_shape(nn_contents *contents, const nninfer_shape *shape) {
    contents->port.shape = *shape;
    contents->port.elements = (size_t)nninfer_max(nninfer_shape_count(shape), 0);
}

void nn_slot_clear(nn_slot *slot, const nninfer_shape *shape) {
    set_shape(&slot->now, shape);
    slot->now.rows = (nn_rows){0};
}

/* ---- Reading and writing ---- */

static nninfer_status reserve(nn_memory *memory, nn_home home, size_t streams, size_t pitch) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(streams, pitch, &bytes) || bytes > PTRDIFF_MAX)
        return NN_OUT_OF_MEMORY();
    return nn_memory_reserve(memory, home, bytes);
}

static nninfer_status copy_caller_rows(nn_rows rows, size_t bytes, size_t count, void *data,
                                       bool writes) {
    nn_rows own = {&(nn_memory){.host = data}, 0, bytes};
    return nn_rows_copy(writes ? own : rows, writes ? rows : own, bytes, count);
}

static nninfer_status transfer(const nn_contents *contents, size_t first, size_t count, char *data,
                               bool writes) {
    size_t bytes = nn_contents_bytes(contents);
    nn_rows rows = nn_rows_from(contents->rows, first);
    if (!nn_history_is_reordered(contents->order) || bytes == 0)
        return copy_caller_rows(rows, bytes, count, data, writes);
    char *stored = malloc(bytes);
    nninfer_status status = stored ? NNINFER_OK : NN_OUT_OF_MEMORY();
    const nninfer_port *port = &contents->port;
    for (size_t i = 0; i < count && status == NNINFER_OK; i++, data += bytes) {
        if (writes)
            nn_history_reorder(contents->order, port->type, port->elements, true, data, stored);
        status = copy_caller_rows(nn_rows_from(rows, i), bytes, 1, stored, writes);
        if (!writes && status == NNINFER_OK)
            nn_history_reorder(contents->order, port->type, port->elements, false, stored, data);
    }
    free(stored);
    return status;
}

nninfer_status nn_slot_read(const nn_slot *slot, size_t first, size_t count, void *data) {
    if (slot->now.rows.memory)
        return transfer(&slot->now, first, count, data, false);
    if (count && nn_contents_bytes(&slot->now))
        memset(data, 0, count * nn_contents_bytes(&slot->now));
    return NNINFER_OK;
}

/* ---- Moving ---- */

static nn_memory *spare_of(nn_slot *slot) {
    return &slot->memories[slot->now.rows.memory == slot->memories];
}

static nninfer_status convert(const nn_contents *from, const nn_contents *to, size_t streams) {
    char *rows = malloc(streams * nn_contents_bytes(from) + 1);
    nninfer_status status = rows ? transfer(from, 0, streams, rows, false) : NN_OUT_OF_MEMORY();
    if (status == NNINFER_OK)
        status = transfer(to, 0, streams, rows, true);
    free(rows);
    return status;
}

/* To the start of the other memory. If this fails, the state is where it was. */
static nninfer_status move(nn_slot *slot, nn_home home, nn_history_shape order, size_t pitch,
                           size_t streams) {
    const nn_contents *now = &slot->now;
    nn_memory *target = spare_of(slot);
    nn_contents moved = {now->port, {target, 0, pitch}, order};
    size_t bytes = nn_contents_bytes(now);
    NN_TRY(reserve(target, home, streams, pitch));
    if (!now->rows.memory)
        NN_TRY(nn_rows_zero(moved.rows, bytes, NULL, streams));
    else if (nn_same_order(now->order, order) && (now->rows.memory->host || target->host ||
                                                  nn_same_device(now->rows.memory->home, home)))
        NN_TRY(nn_rows_copy(now->rows, moved.rows, bytes, streams));
    else
        NN_TRY(convert(now, &moved, streams));
    slot->now = moved;
    return NNINFER_OK;
}

/* A history takes all the room there is, so that the next step need not move it. */
nninfer_status nn_slot_write(nn_slot *slot, size_t streams, size_t first, size_t count,
                             const void *data) {
    if (!slot->now.rows.memory) {
        NN_TRY(nn_memory_settle(&slot->memories[1]));
        if (slot->memories[1].bytes > slot->memories[0].bytes) {
            nn_memory smaller = slot->memories[0];
            slot->memories[0] = slot->memories[1];
            slot->memories[1] = smaller;
        }
        size_t room = slot->memories->bytes / streams / PITCH_BYTES * PITCH_BYTES;
        size_t pitch = larger(nn_contents_bytes(&slot->now), slot->now.order.outer ? room : 0);
        NN_TRY(move(slot, slot->memories->home, slot->now.order, pitch, streams));
    }
    return transfer(&slot->now, first, count, (char *)data, true);
}

/* ---- Steps ---- */

/* A history that grows gets room for longer steps, too. */
static size_t pitch_for(const nn_slot_use *use) {
    if (!use->extends)
        return use->input_bytes;
    size_t spare = use->skipped_bytes ? larger(use->input_bytes, SLIDING_STEPS * use->skipped_bytes)
                                      : use->output_bytes / 4;
    return (size_t)nninfer_round_up((int64_t)(use->output_bytes + spare), PITCH_BYTES);
}

static bool lies_right(const nn_contents *now, const nn_slot_use *use, size_t streams) {
    nn_rows rows = now->rows;
    if (!rows.memory || !nn_same_device(rows.memory->home, use->home) ||
        !nn_same_order(now->order, use->order) || rows.start % use->alignment)
        return false;
    if (use->extends)
        return rows.start + use->output_bytes <= rows.pitch && rows.pitch % use->alignment == 0;
    return rows.start + use->input_bytes <= rows.pitch &&
           (streams == 1 || rows.pitch == use->input_bytes);
}

static nninfer_status reserve_spare(nn_slot *slot, const nn_slot_use *use, size_t streams) {
    return reserve(spare_of(slot), use->home, streams, larger(pitch_for(use), use->output_bytes));
}

nninfer_status nn_slot_reserve(nn_slot *slot, const nn_slot_use *use, size_t streams) {
    slot->now.order = use->order;
    NN_TRY(reserve_spare(slot, use, streams));
    return reserve(&slot->memories[1], use->home, streams,
                   larger(pitch_for(use), use->output_bytes));
}

/* Steps that follow each other in one queue need no wait between them. */
static nninfer_status await_enqueued(nn_slot *slot, const nn_slot_use *use) {
    for (size_t i = 0; i < 2 && slot->enqueued; i++)
        if (!use->enqueues || slot->memories[i].home.queue != use->home.queue)
            NN_TRY(nn_memory_settle(&slot->memories[i]));
    slot->enqueued = use->enqueues;
    return NNINFER_OK;
}

nninfer_status nn_slot_begin(nn_slot *slot, const nn_slot_use *use, size_t streams,
                             const nninfer_shape *next) {
    NN_TRY(await_enqueued(slot, use));
    if (lies_right(&slot->now, use, streams))
        NN_TRY(nn_memory_reserve((nn_memory *)slot->now.rows.memory, use->home, 0));
    else
        NN_TRY(move(slot, use->home, use->order, pitch_for(use), streams));
    slot->next = (nn_contents){slot->now.port, slot->now.rows, use->order};
    set_shape(&slot->next, next);
    if (!use->extends) {
        NN_TRY(reserve_spare(slot, use, streams));
        slot->next.rows = (nn_rows){spare_of(slot), 0, use->output_bytes};
    }
    slot->next.rows.start += use->skipped_bytes;
    return NNINFER_OK;
}

nninfer_status nn_slot_receive(nn_slot *slot, size_t stream, size_t streams,
                               const nninfer_shape *next, const void *data) {
    if (stream == 0) {
        set_shape(&slot->next, next);
        slot->next.rows = (nn_rows){spare_of(slot), 0, nn_contents_bytes(&slot->next)};
        NN_TRY(reserve(spare_of(slot), (nn_home){0}, streams, slot->next.rows.pitch));
    }
    if (!nninfer_shape_equal(next, &slot->next.port.shape))
        return NN_FAIL(NNINFER_ERROR_INPUT, "the streams would differ in the shape of '%s'",
                       slot->next.port.name);
    return transfer(&slot->next, stream, 1, (char *)data, true);
}
