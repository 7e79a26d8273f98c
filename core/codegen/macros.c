#include "core/codegen/macros.h"

#include "core/codegen/types.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void begin_macro(nninfer_macros *macros, const char *name) {
    nn_text_printf(macros->text, "#define %s ", name);
    nn_text_printf(&macros->undefines, "#undef %.*s\n", (int)strcspn(name, "("), name);
}

void nninfer_define(nninfer_macros *macros, const char *name, const char *format, ...) {
    begin_macro(macros, name);
    va_list arguments;
    va_start(arguments, format);
    nn_text_vprintf(macros->text, format, arguments);
    va_end(arguments);
    nn_text_append(macros->text, "\n");
}

void nninfer_define_int(nninfer_macros *macros, const char *name, int64_t value) {
    nninfer_define(macros, name, value < 0 ? "(%" PRId64 ")" : "%" PRId64, value);
}

void nninfer_define_offset(nninfer_macros *macros, const char *name, const nninfer_shape *shape,
                           const int64_t *strides) {
    char head[128];
    nn_format(head, sizeof head, "%s(i)", name);
    begin_macro(macros, head);
    nn_text_append(macros->text, "(0");
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] > 1 && strides[axis] != 0)
            nn_text_printf(
                macros->text, " + (int)((uint)(i) / %" PRId64 " %% %" PRId64 ") * %" PRId64,
                nninfer_shape_span(shape, axis + 1, shape->rank), shape->dims[axis], strides[axis]);
    nn_text_append(macros->text, ")\n");
}

/* The one place where source comes to read a run-time size. Each is the padding of a length. */
void nn_end_macros(nninfer_macros *macros) {
    nn_text_append(macros->text, nn_text_string(&macros->undefines));
    macros->text->failed |= macros->undefines.failed;
    nn_text_free(&macros->undefines);
}

nninfer_short_text nn_literal(nninfer_type type, const void *data) {
    nninfer_short_text literal = {""};
    double real = nninfer_get_real(type, data, 0);
    int64_t whole = nninfer_get_integer(type, data, 0);
    if (nn_is_real(type) && !nn_cl_is_float(type))
        whole =
            nninfer_get_integer(nn_type_size(type) == 2 ? NNINFER_UINT16 : NNINFER_INT64, data, 0);
    if (!nn_cl_is_float(type) && whole == INT64_MIN)
        nn_format(literal.text, sizeof literal.text, "LONG_MIN");
    else if (!nn_cl_is_float(type))
        nn_format(literal.text, sizeof literal.text, "(%s)(%" PRId64 ")", nn_cl_type(type), whole);
    else if (isfinite(real))
        nn_format(literal.text, sizeof literal.text, "(%.8ef)", real);
    else
        nn_format(literal.text, sizeof literal.text, "(%s%s)", real < 0 ? "-" : "",
                  isnan(real) ? "NAN" : "INFINITY");
    return literal;
}

nninfer_short_text nn_setting_literal(const nninfer_attribute *attribute,
                                      const nninfer_setting *setting) {
    if (attribute->kind == NNINFER_ATTRIBUTE_FLOAT)
        return nn_literal(NNINFER_FLOAT32, &(float){(float)setting->number});
    nninfer_short_text literal = {""};
    nn_format(literal.text, sizeof literal.text, "(%" PRId64 ")", (int64_t)setting->number);
    return literal;
}
