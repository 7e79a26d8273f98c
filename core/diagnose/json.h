#ifndef NN_DIAGNOSE_JSON_H
#define NN_DIAGNOSE_JSON_H

#include "core/base/error.h"
#include "core/base/json.h"

/* Takes over `report`. */
static inline nninfer_status nn_json_finish(json_t *report, char **text) {
    *text = nn_json_dump(report, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    return *text ? NNINFER_OK : NN_OUT_OF_MEMORY();
}

#endif
