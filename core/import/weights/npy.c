/* The header of a .npy file: a prefix, then a Python dictionary. */
#include "nninfer/tensor.h"

#include "core/base/error.h"
#include "core/base/sniff.h"
#include "core/base/text.h"

#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = 6, MAX_HEADER_BYTES = 1 << 20 };

typedef struct {
    const char *at, *end;
} cursor;

static size_t dictionary_offset(const unsigned char *file) {
    return file[MAGIC_BYTES] == 1 ? 10 : 12;
}

static nninfer_status damaged(void) {
    return NN_FAIL(NNINFER_ERROR_FILE, "has a damaged .npy header");
}

static nninfer_status cut_short(void) {
    return NN_FAIL(NNINFER_ERROR_FILE, "is cut short within its .npy header");
}

static nninfer_status not_npy(const unsigned char *bytes, size_t size) {
    const char *kind = nn_sniff_format(bytes, size);
    if (kind)
        return NN_FAIL(NNINFER_ERROR_FILE, "is %s; a .npy file is one array from numpy.save", kind);
    return NN_FAIL(NNINFER_ERROR_FILE, size ? "is not a .npy file" : "is empty");
}

nninfer_status nninfer_npy_header_size(const void *file, size_t size, size_t *header_size) {
    const unsigned char *bytes = file;
    if (size < MAGIC_BYTES || memcmp(bytes, magic, MAGIC_BYTES) != 0)
        return not_npy(bytes, size);
    if (size < NNINFER_NPY_PREFIX_BYTES)
        return cut_short();
    if (bytes[MAGIC_BYTES] < 1 || bytes[MAGIC_BYTES] > 3)
        return NN_FAIL(NNINFER_ERROR_FILE, "is a .npy file of version %d; 1 to 3 are supported",
                       bytes[MAGIC_BYTES]);
    size_t length = 0;
    for (size_t i = dictionary_offset(bytes); i-- > 8;)
        length = length << 8 | bytes[i];
    if (length < 2 || length > MAX_HEADER_BYTES)
        return damaged();
    *header_size = dictionary_offset(bytes) + length;
    return NNINFER_OK;
}

static bool take(cursor *text, const char *word) {
    while (text->at < text->end && (*text->at == ' ' || (*text->at >= '\t' && *text->at <= '\r')))
        text->at++;
    size_t length = strlen(word);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0)
        return false;
    text->at += length;
    return true;
}

static bool take_string(cursor *text, char *string, size_t size) {
    if (!take(text, "'") && !take(text, "\""))
        return false;
    const char *close = memchr(text->at, text->at[-1], (size_t)(text->end - text->at));
    if (!close || (size_t)(close - text->at) >= size)
        return false;
    nn_format(string, size, "%.*s", (int)(close - text->at), text->at);
    text->at = close + 1;
    return true;
}

static bool take_size(cursor *text, int64_t *size) {
    take(text, "");
    const char *start = text->at;
    for (*size = 0; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++) {
        if (*size >= INT64_MAX / 10)
            return false;
        *size = *size * 10 + (*text->at - '0');
    }
    bool found = text->at > start;
    take(text, "L"); /* Python 2's long integers */
    return found;
}

static nninfer_status take_shape(cursor *text, nninfer_shape *shape) {
    if (!take(text, "("))
        return damaged();
    for (shape->rank = 0; !take(text, ")"); take(text, ",")) {
        if (shape->rank == NNINFER_MAX_RANK)
            return NN_FAIL(NNINFER_ERROR_FILE, "has more than %d axes", NNINFER_MAX_RANK);
        if (!take_size(text, &shape->dims[shape->rank++]))
            return damaged();
    }
    return NNINFER_OK;
}

/* NumPy writes the first spelling, and reads all three. */
static const struct {
    const char *code, *name, *letter;
    nninfer_number_kind kind;
} number_types[] = {
    {"f2", "float16", "e", NNINFER_NUMBER_FLOAT},   {"f4", "float32", "f", NNINFER_NUMBER_FLOAT},
    {"f8", "float64", "d", NNINFER_NUMBER_FLOAT},   {"i1", "int8", "b", NNINFER_NUMBER_SIGNED},
    {"i2", "int16", "h", NNINFER_NUMBER_SIGNED},    {"i4", "int32", "i", NNINFER_NUMBER_SIGNED},
    {"i8", "int64", "q", NNINFER_NUMBER_SIGNED},    {"u1", "uint8", "B", NNINFER_NUMBER_UNSIGNED},
    {"u2", "uint16", "H", NNINFER_NUMBER_UNSIGNED}, {"u4", "uint32", "I", NNINFER_NUMBER_UNSIGNED},
    {"u8", "uint64", "Q", NNINFER_NUMBER_UNSIGNED}, {"b1", "bool", "?", NNINFER_NUMBER_BOOL},
    {"V2", "bfloat16", "E", NNINFER_NUMBER_BFLOAT}, /* as ml_dtypes saves it */
};

static nninfer_status take_number_type(cursor *text, nninfer_array *array) {
    char descr[32] = "";
    if (take(text, "["))
        return NN_FAIL(NNINFER_ERROR_FILE, "holds records with named fields, not plain numbers");
    if (!take_string(text, descr, sizeof descr) || !descr[0])
        return damaged();
    const char *code = descr + (strchr("<>|=", descr[0]) != NULL);
    for (size_t i = 0; i < sizeof number_types / sizeof number_types[0]; i++)
        if (!strcmp(code, number_types[i].code) || !strcmp(code, number_types[i].name) ||
            !strcmp(code, number_types[i].letter)) {
            array->kind = number_types[i].kind;
            array->item_bytes = (size_t)(number_types[i].code[1] - '0');
            array->big_endian = descr[0] == '>';
            return NNINFER_OK;
        }
    return NN_FAIL(NNINFER_ERROR_FILE,
                   "holds %s (dtype '%s'); convert it with array.astype('float32')",
                   code[0] == 'O'                     ? "Python objects"
                   : code[0] == 'U' || code[0] == 'S' ? "text"
                                                      : "an unsupported type",
                   descr);
}

static nninfer_status take_entry(cursor *text, nninfer_array *array, unsigned *seen) {
    char key[32] = "";
    if (!take_string(text, key, sizeof key) || !take(text, ":"))
        return damaged();
    if (!strcmp(key, "descr")) {
        *seen |= 1;
        return take_number_type(text, array);
    }
    if (!strcmp(key, "shape")) {
        *seen |= 2;
        return take_shape(text, &array->shape);
    }
    *seen |= 4;
    array->fortran_order = take(text, "True");
    bool valid = !strcmp(key, "fortran_order") && (array->fortran_order || take(text, "False"));
    return valid ? NNINFER_OK : damaged();
}

nninfer_status nninfer_npy_read_header(const void *file, size_t size, nninfer_array *array) {
    size_t header_size = 0;
    NN_TRY(nninfer_npy_header_size(file, size, &header_size));
    if (size < header_size)
        return cut_short();
    cursor text = {(const char *)file + dictionary_offset(file), (const char *)file + header_size};
    *array = (nninfer_array){.item_bytes = 1};
    unsigned seen = 0;
    if (!take(&text, "{"))
        return damaged();
    for (; !take(&text, "}"); take(&text, ","))
        NN_TRY(take_entry(&text, array, &seen));
    int64_t count = nninfer_shape_count(&array->shape);
    array->fortran_order &= array->shape.rank > 1;
    return seen == 7 && count >= 0 && count <= INT64_MAX / 8 ? NNINFER_OK : damaged();
}

nninfer_status nninfer_npy_write_header(nninfer_type type, const nninfer_shape *shape,
                                        char header[NNINFER_NPY_HEADER_BYTES]) {
    static const char kinds[] = "fViub"; /* NumPy knows a bfloat16 only as two bytes */
    if (!nninfer_type_size(type) || nninfer_shape_count(shape) < 0)
        return NN_FAIL(NNINFER_ERROR_ARGUMENT, "the type or shape of the array is invalid");
    enum { OFFSET = 10, LENGTH = NNINFER_NPY_HEADER_BYTES - OFFSET };
    nninfer_short_text sizes = nninfer_shape_text(shape);
    memcpy(header, magic, MAGIC_BYTES);
    memcpy(header + MAGIC_BYTES, (const unsigned char[]){1, 0, LENGTH, 0}, 4);
    int used = nn_format(header + OFFSET, LENGTH,
                         "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%.*s%s), }",
                         nninfer_type_size(type) == 1 ? '|' : '<',
                         kinds[nninfer_type_info_of(type)->kind], nninfer_type_size(type),
                         (int)strlen(sizes.text) - 2, sizes.text + 1, shape->rank == 1 ? "," : "");
    memset(header + OFFSET + used, ' ', (size_t)(LENGTH - used));
    header[NNINFER_NPY_HEADER_BYTES - 1] = '\n';
    return NNINFER_OK;
}
