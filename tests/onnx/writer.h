/* Writes small ONNX models from a line of text, and runs them.
 *
 * A model is statements that end with semicolons:
 *   opset 12                       17 by default
 *   in x f32[batch,4]              also i64, i32, bool, f64; a size is a number, a name or ?
 *   w f32[2,2] 1 2 3 4             a weight as raw bytes; with no values, 1 2 3 ...
 *   typed w i64[2] 5 6             the same in the field for its type; also u8, u32, u64, f64
 *   strings w cat dog
 *   external w f32[2] FILE OFFSET
 *   a,b = Split x,_,w axis=1       _ is left out; ml.Scaler is of ai.onnx.ml, and ms.Gelu of
 *                                  com.microsoft; the node's name is at_a; an attribute is 1, 0.5,
 *                                  [1,2], [0.5,1.0], word or [a,b]
 *   out a b
 *   graph g; ...; end              an attribute names it as body=@g; its inputs need no types
 *   function F; ...; end           called as acme.F. It may have an opset, `default k=1`, and
 *                                  attributes that refer to its own, as alpha=$k
 */
#ifndef NN_TESTS_ONNX_WRITER_H
#define NN_TESTS_ONNX_WRITER_H

#include "tests/support/support.h"

/* Returns the path of `name` in the scratch folder. */
const char *write_onnx_as(const char *name, const char *text);
const char *write_onnx(const char *text);

/* `options` may be NULL. */
nninfer_model *load_onnx(const char *text, const nninfer_model_options *options);

/* The types of the nodes, views apart, with spaces between. */
const char *nodes_of(const nninfer_model *model);

/* In place of a device: the default one, with kernels shaped for a GPU. */
#define GPU_SHAPED "GPU-shaped kernels"

/* Runs rows on a device, and compares. Each list is numbers, with | between the ports. */
void assert_results(nninfer_model *model, const char *device, size_t rows, const char *inputs,
                    const char *expected);

/* The status of such a run. */
nninfer_status try_run(nninfer_model *model, const char *device, size_t rows, const char *inputs);

#endif
