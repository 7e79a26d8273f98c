/* An ONNX file's bytes as protobuf messages, within the limits that docs/limits.md states. */
#ifndef NN_IMPORT_ONNX_PARSE_H
#define NN_IMPORT_ONNX_PARSE_H

#include "core/base/arena.h"
#include "core/base/file.h"
#include "core/import/onnx/schema.pb-c.h"

enum { NN_ONNX_MAX_OPSETS = 100 };

/* Start from {0}. */
typedef struct {
    uint64_t left;         /* bytes that may still be allocated */
    nninfer_status status; /* since protobuf-c does not say why it failed */
    nn_arena arena;
    NnOnnx__Graph **graphs; /* that were parsed from attributes */
    size_t graph_count;
} nn_onnx_parser;

/* The model has a graph, and its memory is from malloc. A failure names the file. */
nninfer_status nn_onnx_parse(nn_onnx_parser *parser, const nn_files *files, const char *path,
                             NnOnnx__Model **model);

/* The graph in an attribute, which lasts as long as the parser. With `take` it loses its bytes. */
nninfer_status nn_onnx_parse_graph(nn_onnx_parser *parser, NnOnnx__Attribute *attribute, bool take,
                                   const NnOnnx__Graph **graph);

void nn_onnx_parser_free(nn_onnx_parser *parser);

/* "" for the standard domain, however it is spelt. */
const char *nn_onnx_domain(const char *domain);

#endif
