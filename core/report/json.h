#ifndef NN_REPORT_JSON_H
#define NN_REPORT_JSON_H

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/bytes/utf8.h"

#include <jansson.h>
#include <stdlib.h>

/* Text from outside, such as a file's name, need not be UTF-8. */
static inline json_t *nn_json_text(const char *text) {
    char *valid = nn_utf8_repair(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

/* Takes over `report`. */
static inline nninfer_status nn_json_finish(json_t *report, char **text) {
    return nn_json_dump(report, JSON_INDENT(2) | JSON_REAL_PRECISION(6), text);
}

#endif
