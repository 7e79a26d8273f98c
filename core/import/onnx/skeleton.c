#include "core/import/onnx/skeleton.h"

#include "core/base/error.h"

#include <stdlib.h>
#include <string.h>

/* protobuf's wire types */
enum { VARINT, FIXED64, DELIMITED, FIXED32 = 5 };

enum { MAX_VARINT_BYTES = 10, LENGTH_BYTES = 5, WINDOW_BYTES = 4096 };

/* The way to the weights: Model.graph, Graph.initializers, Tensor.raw. */
static const unsigned char TAGS[] = {7 << 3 | DELIMITED, 5 << 3 | DELIMITED, 9 << 3 | DELIMITED};

typedef struct {
    const nn_file *file;
    unsigned char *out;
    size_t size, capacity;
    bool damaged;
    size_t window_start, window_size;
    unsigned char window[WINDOW_BYTES];
} scanner;

static nninfer_status give_up(scanner *scan) {
    scan->damaged = true;
    return NNINFER_ERROR_MODEL;
}

static nninfer_status read_varint(scanner *scan, size_t *at, size_t end, uint64_t *value) {
    *value = 0;
    for (int i = 0; i < MAX_VARINT_BYTES && *at < end; i++) {
        if (*at - scan->window_start >= scan->window_size) {
            scan->window_start = *at;
            scan->window_size =
                (size_t)nninfer_min(WINDOW_BYTES, (int64_t)(scan->file->size - *at));
            NN_TRY(nn_file_read(scan->file, *at, scan->window, scan->window_size));
        }
        unsigned char byte = scan->window[(*at)++ - scan->window_start];
        *value |= (uint64_t)(byte & 127) << 7 * i;
        if (byte < 128)
            return NNINFER_OK;
    }
    return give_up(scan);
}

/* Moves past a field, whose last `*size` bytes are its contents unless it is a varint. */
static nninfer_status skip_field(scanner *scan, size_t *at, size_t end, uint64_t *tag,
                                 uint64_t *size) {
    NN_TRY(read_varint(scan, at, end, tag));
    unsigned type = *tag & 7;
    if (type == VARINT || type == DELIMITED)
        NN_TRY(read_varint(scan, at, end, size));
    else if (type != FIXED64 && type != FIXED32)
        return give_up(scan);
    *size = type == DELIMITED ? *size : type == FIXED64 ? 8 : type == FIXED32 ? 4 : 0;
    if (*tag < 8 || *size > end - *at)
        return give_up(scan);
    *at += (size_t)*size;
    return NNINFER_OK;
}

/* Adds the file's bytes from `start` to `end`, and makes room for one short field after them. */
static nninfer_status keep(scanner *scan, size_t start, size_t end) {
    size_t needed = scan->size + (end - start) + 1 + LENGTH_BYTES + sizeof(nn_onnx_extent);
    if (needed > INT32_MAX)
        return give_up(scan);
    if (needed > scan->capacity) {
        size_t capacity = needed + scan->capacity / 2;
        unsigned char *out = realloc(scan->out, capacity);
        if (!out)
            return NN_OUT_OF_MEMORY();
        scan->out = out;
        scan->capacity = capacity;
    }
    scan->size += end - start;
    return nn_file_read(scan->file, start, scan->out + scan->size - (end - start), end - start);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as TAGS is long */
static nninfer_status copy_message(scanner *scan, size_t at, size_t end, size_t depth) {
    size_t copied = at;
    while (at < end) {
        size_t field = at;
        uint64_t tag = 0, size = 0;
        NN_TRY(skip_field(scan, &at, end, &tag, &size));
        if (tag != TAGS[depth] || size == 0)
            continue;
        NN_TRY(keep(scan, copied, field));
        copied = at;
        scan->out[scan->size] = TAGS[depth];
        size_t contents = scan->size += 1 + LENGTH_BYTES;
        if (depth + 1 < sizeof TAGS) {
            NN_TRY(copy_message(scan, at - (size_t)size, at, depth + 1));
        } else {
            nn_onnx_extent extent = {(uint32_t)(at - size), (uint32_t)size};
            memcpy(scan->out + contents, &extent, sizeof extent);
            scan->size += sizeof extent;
        }
        for (size_t i = 0; i < LENGTH_BYTES; i++) /* a varint may be longer than it needs to be */
            scan->out[contents - LENGTH_BYTES + i] =
                (unsigned char)((scan->size - contents) >> 7 * i | (i + 1 < LENGTH_BYTES) << 7);
    }
    return keep(scan, copied, end);
}

nninfer_status nn_onnx_skeleton(const nn_file *file, nn_bytes *skeleton) {
    scanner scan = {file};
    nninfer_status status = copy_message(&scan, 0, file->size, 0);
    *skeleton = (nn_bytes){scan.out, scan.size, true};
    if (status)
        nn_bytes_free(skeleton);
    return scan.damaged ? NNINFER_OK : status;
}
