/* Writing YAML. The emitter remembers its first failure, so one check at the end is enough. */
#ifndef NN_IMPORT_YAML_EMITTER_H
#define NN_IMPORT_YAML_EMITTER_H

#include "core/base/text.h"

#include <yaml.h>

typedef struct {
    yaml_emitter_t yaml;
    nn_text text;
    nninfer_status status;
} nn_emitter;

void nn_emitter_begin(nn_emitter *out);

/* Completes `text`. */
nninfer_status nn_emitter_end(nn_emitter *out);
void nn_emitter_free(nn_emitter *out);

typedef enum { NN_ON_MANY_LINES, NN_ON_ONE_LINE } nn_layout;

void nn_emit_mapping(nn_emitter *out, nn_layout layout);
void nn_emit_mapping_end(nn_emitter *out);
void nn_emit_list(nn_emitter *out, nn_layout layout);
void nn_emit_list_end(nn_emitter *out);

/* Quoted where it would otherwise read as something else. */
void nn_emit_text(nn_emitter *out, const char *text);

/* With no quotes: true, false or null. */
void nn_emit_word(nn_emitter *out, const char *word);

void nn_emit_integer(nn_emitter *out, int64_t value);
void nn_emit_integers(nn_emitter *out, const int64_t *values, size_t count);

/* With the fewest digits that read back as `value`, or as the same float32 if `single`. */
void nn_emit_real(nn_emitter *out, double value, bool single);

#endif
