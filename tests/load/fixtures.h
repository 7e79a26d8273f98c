/* Files for the tests of loading, written without the library's help. */
#ifndef NN_TESTS_LOAD_FIXTURES_H
#define NN_TESTS_LOAD_FIXTURES_H

#include "tests/support/support.h"

/* These return the file's path. `shape` is a Python tuple. */
const char *write_npy(const char *name, const char *descr, const char *shape, const void *data,
                      size_t size);
const char *write_npy_header(const char *name, int version, const char *header, const void *data,
                             size_t size);
const char *write_safetensors(const char *name, const char *header, const void *data, size_t size);

/* Writes the text as model.yaml, and loads it. */
nninfer_status try_load(const char *text, nninfer_model **model);
nninfer_model *load_text(const char *text);

/* Runs one row on the reference. Every port's values are given as doubles, one after another. */
void assert_model_gives(nninfer_model *model, const double *inputs, size_t input_count,
                        const double *outputs, size_t output_count);

#define VALUES(...) (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__}))

/* The same for a model's text. */
void assert_gives(const char *text, const double *inputs, size_t input_count, const double *outputs,
                  size_t output_count);

#endif
