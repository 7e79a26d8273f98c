/* Live weights: reading and replacing a session's parameters, with no compile. The model must have
 * been loaded with `replaceable`. See docs/live-weights.md.
 *
 * A replacement is for a session and all its clones. The model does not change, nor do sessions
 * that were opened separately. Any thread may call these, even while the session runs. */
#ifndef NNINFER_PARAMETERS_H
#define NNINFER_PARAMETERS_H

#include "nninfer/nninfer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The replaceable parameters, with the shapes that the model's files give them. NULL past the end.
 */
NNINFER_API size_t nninfer_model_parameter_count(const nninfer_model *model);
NNINFER_API const nninfer_port *nninfer_model_parameter(const nninfer_model *model, size_t index);

/* Here and below a tensor may have any real type, and holds just the parameter's elements. */
NNINFER_API nninfer_status nninfer_read_parameter(const nninfer_session *session, const char *name,
                                                  nninfer_output tensor);

typedef struct nninfer_replacement {
    const char *name;
    nninfer_input tensor; /* it is copied */
} nninfer_replacement;

/* Replaces these parameters at once, or fails and changes nothing. Calls that have begun, or were
 * submitted or enqueued, end with the old weights, and nothing waits for them. */
NNINFER_API nninfer_status nninfer_replace_parameters(nninfer_session *session,
                                                      const nninfer_replacement *replacements,
                                                      size_t count);

/* The same from a safetensors file, which must hold every replaceable parameter, and may hold more.
 * For an ONNX model, further tensors of reals must be among its initializers. If `partial`, it may
 * hold only some of them, but nothing else. */
NNINFER_API nninfer_status nninfer_load_parameters(nninfer_session *session, const char *path,
                                                   bool partial);

#ifdef __cplusplus
}
#endif

#endif
