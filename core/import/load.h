#ifndef NN_IMPORT_LOAD_H
#define NN_IMPORT_LOAD_H

#include "nninfer/nninfer.h"

#include <jansson.h>

/* nninfer_model_load. Unless `report` is NULL, it may get an object with what an ONNX file
 * declares, even if the load fails. */
nninfer_status nn_load(const char *path, const nninfer_model_options *options, json_t **report,
                       nninfer_model **model);

#endif
