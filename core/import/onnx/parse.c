#include "core/import/onnx/parse.h"

#include "core/base/error.h"
#include "core/base/sniff.h"
#include "core/import/onnx/skeleton.h"
#include "core/import/onnx/tensor.h"
#include "core/ir/budget.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = INT32_MAX };

/* An empty message is two bytes in the file and a hundred in memory. Real files come nowhere near
 * this: the most that they grow is eightfold, for small integers. */
enum { FREE_BYTES = 256 << 20, BYTES_PER_FILE_BYTE = 10, BYTES_PER_BLOCK = 32 };

static void *allocate(void *user, size_t size) {
    nn_onnx_parser *memory = user;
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

static nninfer_status refuse(const nn_file *file) {
    nn_bytes head;
    NN_TRY(nn_file_view(file, NN_SNIFFED_BYTES, &head));
    const char *format = nn_sniff_format(head.data, head.size);
    nn_bytes_free(&head);
    return format
               ? NN_FAIL(NNINFER_ERROR_MODEL, "is %s, not an ONNX model", format)
               : NN_FAIL(NNINFER_ERROR_MODEL, "is not an ONNX model, or is damaged or cut short");
}

static nninfer_status read_raw(nn_onnx_parser *parser, const nn_file *file,
                               ProtobufCBinaryData *raw) {
    nn_onnx_extent extent;
    if (raw->len != sizeof extent)
        return raw->len ? refuse(file) : NNINFER_OK;
    memcpy(&extent, raw->data, sizeof extent);
    uint8_t *data = allocate(parser, extent.size);
    NN_TRY(parser->status);
    free(raw->data);
    *raw = (ProtobufCBinaryData){extent.size, data};
    return nn_file_read(file, extent.start, data, extent.size);
}

static nninfer_status unpack(nn_onnx_parser *parser, const nn_file *file, NnOnnx__Model **model) {
    if (file->size > MAX_FILE_BYTES)
        return NN_FAIL(NNINFER_ERROR_MODEL,
                       "an ONNX file is smaller than 2 GiB; export the weights to a side file");
    parser->left = FREE_BYTES + BYTES_PER_FILE_BYTE * (uint64_t)file->size;
    nn_bytes skeleton;
    NN_TRY(nn_onnx_skeleton(file, &skeleton));
    *model = nn_onnx__model__unpack(&(ProtobufCAllocator){allocate, release, parser}, skeleton.size,
                                    skeleton.data);
    nn_bytes_free(&skeleton);
    NN_TRY(parser->status);
    if (!*model || !(*model)->graph || !(*model)->n_opsets)
        return refuse(file);
    if ((*model)->n_opsets > NN_ONNX_MAX_OPSETS)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a model imports at most %d opsets",
                       NN_ONNX_MAX_OPSETS);
    if ((*model)->graph->n_nodes > NN_MAX_LAYERS)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a model has at most %d nodes", NN_MAX_LAYERS);
    for (size_t i = 0; i < (*model)->graph->n_initializers; i++)
        NN_TRY(read_raw(parser, file, &(*model)->graph->initializers[i]->raw));
    return NNINFER_OK;
}

nninfer_status nn_onnx_parse(nn_onnx_parser *parser, const nn_files *files, const char *path,
                             NnOnnx__Model **model) {
    nn_file file;
    *model = NULL;
    NN_TRY(nn_file_open(files, path, &file));
    nninfer_status status = unpack(parser, &file, model);
    nn_file_close(&file);
    if (status == NNINFER_OK)
        return NNINFER_OK;
    if (*model)
        nn_onnx__model__free_unpacked(*model, NULL);
    *model = NULL;
    nn_error_context("%s", path);
    return status;
}

nninfer_status nn_onnx_parse_graph(nn_onnx_parser *parser, NnOnnx__Attribute *attribute, bool take,
                                   const NnOnnx__Graph **graph) {
    NnOnnx__Graph **graphs = (NnOnnx__Graph **)nn_arena_grow(
        &parser->arena, (void *)parser->graphs, parser->graph_count, sizeof(NnOnnx__Graph *));
    if (!graphs)
        return NNINFER_ERROR_MEMORY;
    parser->graphs = graphs;
    if (!take) /* it may be parsed again and again, and allocate next to nothing */
        parser->left -= (uint64_t)nninfer_min((int64_t)parser->left, (int64_t)attribute->graph.len);
    *graph = graphs[parser->graph_count] =
        nn_onnx__graph__unpack(&(ProtobufCAllocator){allocate, release, parser},
                               attribute->graph.len, attribute->graph.data);
    NN_TRY(parser->status);
    if (!*graph)
        return NN_FAIL(NNINFER_ERROR_MODEL, "the graph '%s' is damaged", attribute->name);
    parser->graph_count++;
    if (take) {
        parser->left += attribute->graph.len;
        free(attribute->graph.data);
        attribute->graph = (ProtobufCBinaryData){0};
    }
    return NNINFER_OK;
}

void nn_onnx_parser_free(nn_onnx_parser *parser) {
    while (parser->graph_count)
        nn_onnx__graph__free_unpacked(parser->graphs[--parser->graph_count], NULL);
    nn_arena_free(&parser->arena);
}

/* ---- A tensor alone ---- */

static nninfer_status take_tensor(NnOnnx__Tensor *tensor, nninfer_array *array, void **elements,
                                  char **name) {
    if (!tensor || !tensor->type)
        return NN_FAIL(NNINFER_ERROR_INPUT,
                       "is not an ONNX TensorProto, or is damaged or cut short");
    nninfer_type type = NNINFER_FLOAT32;
    if (!nn_onnx_element_type(tensor->type, &type))
        return NN_FAIL(NNINFER_ERROR_INPUT, "the type %s is not supported",
                       nn_onnx_type_name(tensor->type));
    if (tensor->is_external)
        return NN_FAIL(NNINFER_ERROR_INPUT, "its elements are in another file");
    nn_onnx_elements found;
    nninfer_status status = nn_onnx_tensor_elements(tensor, NULL, true, &found);
    if (status)
        return status == NNINFER_ERROR_MODEL ? NNINFER_ERROR_INPUT : status;
    *name = strdup(tensor->name);
    if (!*name) {
        free(found.owned);
        return NN_OUT_OF_MEMORY();
    }
    *array = found.array;
    *elements = found.owned;
    return NNINFER_OK;
}

nninfer_status nninfer_tensor_proto_read(const void *file, size_t size, nninfer_array *array,
                                         void **elements, char **name) {
    if (!file || !array || !elements || !name)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "nninfer_tensor_proto_read was given NULL");
    *elements = *name = NULL;
    if (size > MAX_FILE_BYTES)
        return NN_FAIL(NNINFER_ERROR_INPUT, "a TensorProto is smaller than 2 GiB");
    nn_onnx_parser memory = {FREE_BYTES + BYTES_PER_FILE_BYTE * (uint64_t)size};
    NnOnnx__Tensor *tensor =
        nn_onnx__tensor__unpack(&(ProtobufCAllocator){allocate, release, &memory}, size, file);
    NN_TRY(memory.status);
    nninfer_status status = take_tensor(tensor, array, elements, name);
    if (tensor)
        nn_onnx__tensor__free_unpacked(tensor, NULL);
    return status;
}

const char *nn_onnx_domain(const char *domain) {
    return domain && strcmp(domain, "ai.onnx") != 0 ? domain : "";
}
