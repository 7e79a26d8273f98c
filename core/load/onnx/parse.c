#include "core/load/onnx/parse.h"

#include "core/base/error.h"
#include "core/bytes/sniff.h"
#include "core/graph/budget.h"

#include <stdlib.h>

enum { MAX_FILE_BYTES = INT32_MAX, MAX_OPSETS = 100 };

/* An empty message is two bytes in the file and a hundred in memory. Real files come nowhere near
 * this: the most that they grow is eightfold, for small integers. */
enum { FREE_BYTES = 256 << 20, BYTES_PER_FILE_BYTE = 10, BYTES_PER_BLOCK = 32 };

typedef struct {
    uint64_t left;
    nninfer_status status; /* since protobuf-c does not say why it failed */
} allowance;

static void *allocate(void *user, size_t size) {
    allowance *memory = user;
    if (size + BYTES_PER_BLOCK > memory->left) {
        memory->status =
            NN_FAIL(NNINFER_ERROR_MODEL, "it has too many parts for a file of its size");
        return NULL;
    }
    memory->left -= size + BYTES_PER_BLOCK;
    void *block = malloc(size);
    if (!block)
        memory->status = NN_OUT_OF_MEMORY();
    return block;
}

static void release(void *user, void *block) { free(block); }

static nninfer_status refuse(nn_bytes file) {
    const char *format = nn_sniff_format(file.data, file.size);
    return format
               ? NN_FAIL(NNINFER_ERROR_MODEL, "is %s, not an ONNX model", format)
               : NN_FAIL(NNINFER_ERROR_MODEL, "is not an ONNX model, or is damaged or cut short");
}

static nninfer_status unpack(nn_bytes file, NnOnnx__Model **model) {
    if (file.size > MAX_FILE_BYTES)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "an ONNX file is smaller than 2 GiB; export the weights to a side file");
    allowance memory = {FREE_BYTES + BYTES_PER_FILE_BYTE * (uint64_t)file.size};
    *model = nn_onnx__model__unpack(&(ProtobufCAllocator){allocate, release, &memory}, file.size,
                                    file.data);
    NN_TRY(memory.status);
    if (!*model || !(*model)->graph || !(*model)->n_opsets)
        return refuse(file);
    if ((*model)->n_opsets > MAX_OPSETS)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a model imports at most %d opsets", MAX_OPSETS);
    if ((*model)->graph->n_nodes > NN_MAX_LAYERS)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a model has at most %d nodes", NN_MAX_LAYERS);
    return NNINFER_OK;
}

nninfer_status nn_onnx_parse(const nn_files *files, const char *path, NnOnnx__Model **model) {
    nn_bytes file;
    *model = NULL;
    NN_TRY(nn_files_open(files, path, &file));
    nninfer_status status = unpack(file, model);
    nn_file_unmap(&file);
    if (status == NNINFER_OK)
        return NNINFER_OK;
    if (*model)
        nn_onnx__model__free_unpacked(*model, NULL);
    *model = NULL;
    nn_error_context("%s", path);
    return status;
}
