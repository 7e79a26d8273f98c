#include "core/import/yaml/emitter.h"

#include "core/base/error.h"
#include "core/import/yaml/document.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static int collect(void *user, unsigned char *bytes, size_t size) {
    nn_text_printf(user, "%.*s", (int)size, (const char *)bytes);
    return 1;
}

/* `made` is what the event's constructor returned. */
static void emit(nn_emitter *out, int made, yaml_event_t *event) {
    if (out->status) {
        if (made)
            yaml_event_delete(event);
        return;
    }
    if (!made || !yaml_emitter_emit(&out->yaml, event)) /* libyaml does not always say why */
        out->status = errno == ENOMEM ? NNINFER_ERROR_MEMORY : NNINFER_ERROR_MODEL;
}

void nn_emitter_begin(nn_emitter *out) {
    *out = (nn_emitter){0};
    errno = 0;
    out->status = yaml_emitter_initialize(&out->yaml) ? NNINFER_OK : NNINFER_ERROR_MEMORY;
    yaml_emitter_set_output(&out->yaml, collect, &out->text);
    yaml_emitter_set_unicode(&out->yaml, 1);
    yaml_emitter_set_width(&out->yaml, -1);
    yaml_event_t event;
    emit(out, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING), &event);
    emit(out, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1), &event);
}

nninfer_status nn_emitter_end(nn_emitter *out) {
    yaml_event_t event;
    emit(out, yaml_document_end_event_initialize(&event, 1), &event);
    emit(out, yaml_stream_end_event_initialize(&event), &event);
    if (out->status == NNINFER_ERROR_MODEL)
        return NN_FAIL(NNINFER_ERROR_MODEL, "a name or label is not UTF-8");
    return out->status ? NN_OUT_OF_MEMORY() : nn_text_status(&out->text);
}

void nn_emitter_free(nn_emitter *out) {
    yaml_emitter_delete(&out->yaml);
    nn_text_free(&out->text);
}

void nn_emit_mapping(nn_emitter *out, nn_layout layout) {
    yaml_mapping_style_t style =
        layout == NN_ON_ONE_LINE ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE;
    yaml_event_t event;
    emit(out, yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, style), &event);
}

void nn_emit_mapping_end(nn_emitter *out) {
    yaml_event_t event;
    emit(out, yaml_mapping_end_event_initialize(&event), &event);
}

void nn_emit_list(nn_emitter *out, nn_layout layout) {
    yaml_sequence_style_t style =
        layout == NN_ON_ONE_LINE ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE;
    yaml_event_t event;
    emit(out, yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, style), &event);
}

void nn_emit_list_end(nn_emitter *out) {
    yaml_event_t event;
    emit(out, yaml_sequence_end_event_initialize(&event), &event);
}

static void emit_scalar(nn_emitter *out, const char *text, yaml_scalar_style_t style) {
    yaml_event_t event;
    emit(out,
         yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1,
                                      style),
         &event);
}

void nn_emit_text(nn_emitter *out, const char *text) {
    nn_yaml node = {.text = text, .plain = true};
    bool truth = false;
    double number = 0;
    bool misread = nn_yaml_is_null(&node) || nn_yaml_bool(&node, &truth) ||
                   nn_yaml_real(&node, &number) || !strcmp(text, "<<");
    emit_scalar(out, text, misread ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

void nn_emit_word(nn_emitter *out, const char *word) {
    emit_scalar(out, word, YAML_PLAIN_SCALAR_STYLE);
}

void nn_emit_integer(nn_emitter *out, int64_t value) {
    char text[24];
    nn_format(text, sizeof text, "%" PRId64, value);
    nn_emit_word(out, text);
}

void nn_emit_integers(nn_emitter *out, const int64_t *values, size_t count) {
    nn_emit_list(out, NN_ON_ONE_LINE);
    for (size_t i = 0; i < count; i++)
        nn_emit_integer(out, values[i]);
    nn_emit_list_end(out);
}

void nn_emit_real(nn_emitter *out, double value, bool single) {
    if (!isfinite(value)) {
        nn_emit_word(out, isnan(value) ? ".nan" : value < 0 ? "-.inf" : ".inf");
        return;
    }
    char text[32];
    for (int digits = 6; digits <= 17; digits++) {
        double read = 0;
        nn_format(text, sizeof text, "%.*g", digits, value);
        if (nn_parse_real(text, &read) && (single ? (float)read : read) == value)
            break;
    }
    nn_emit_word(out, text);
}
