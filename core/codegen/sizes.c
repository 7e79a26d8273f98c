/* Macros for sizes that a kernel learns at run time. */
#include "core/codegen/sizes.h"

#include "core/ir/open.h"

#include <inttypes.h>

nninfer_short_text nn_size_text(nn_writer *writer, nninfer_size size) {
    if (nn_size_varies(size))
        return nn_use_argument(writer, (nn_argument){NN_ARG_SIZE, size.formula->id});
    nninfer_short_text number = {""};
    nn_format(number.text, sizeof number.text, size.value < 0 ? "(%" PRId64 ")" : "%" PRId64,
              size.value);
    return number;
}

bool nninfer_define_open(nninfer_macros *macros, const char *name, nninfer_size size) {
    nninfer_define(macros, name, "%s", nn_size_text(macros->writer, size).text);
    return nn_size_varies(size);
}

bool nninfer_define_size(nninfer_macros *macros, const char *name, const nninfer_value *value,
                         int axis) {
    return nninfer_define_open(macros, name, nninfer_size_of(value, axis));
}

static void define_text(nninfer_macros *macros, const char *name, nn_text *text) {
    nninfer_define(macros, name, "%s", nn_text_string(text));
    macros->text->failed |= text->failed;
    nn_text_free(text);
}

void nninfer_define_inside(nninfer_macros *macros, const char *name, const nninfer_value *value) {
    nn_extents all = nn_extents_of(value);
    nn_text text = {0};
    char head[128];
    nn_format(head, sizeof head, "%s(i)", name);
    nn_text_append(&text, "(1");
    for (const nn_extent *each = all.of; each < all.of + all.count; each++)
        if (nn_size_varies(each->size))
            nn_text_printf(&text, " & ((int)((uint)(i) / %" PRId64 " %% %" PRId64 ") < %s)",
                           each->stride, each->size.value,
                           nn_size_text(macros->writer, each->size).text);
    nn_text_append(&text, ")");
    define_text(macros, head, &text);
}

/* From the innermost extent out, each puts its padding back among the pieces. */
bool nninfer_define_lines(nninfer_macros *macros, const nninfer_value *value, int64_t width) {
    nn_extents all = nn_extents_of(value);
    int64_t lines = value->count / width;
    nn_text used = {0};
    char inner[32] = "(k)", name[48];
    bool any = false;
    for (int i = all.count - 1; i >= 0; i--) {
        nn_extent each = all.of[i];
        if (each.stride % width || !nn_size_varies(each.size))
            continue;
        nninfer_short_text size = nn_size_text(macros->writer, each.size);
        nn_text_printf(&used, " * %s", size.text);
        lines /= each.size.value;
        any = true;
        if (each.stride * each.size.value == value->count)
            continue;
        nn_format(name, sizeof name, "NN_SKIP%d(k, pieces)", i);
        nninfer_define(macros, name,
                       "(%s + (int)((uint)%s / (%s * %" PRId64 " * (pieces))) * (%" PRId64
                       " - %s) * %" PRId64 " * (pieces))",
                       inner, inner, size.text, each.stride / width, each.size.value, size.text,
                       each.stride / width);
        nn_format(inner, sizeof inner, "%s", name);
    }
    nninfer_define(macros, "USED_LINES", "(%" PRId64 "%s)", lines, nn_text_string(&used));
    nninfer_define(macros, "SKIP_PADDING(k, pieces)", "%s", inner);
    macros->text->failed |= used.failed;
    nn_text_free(&used);
    return any;
}
