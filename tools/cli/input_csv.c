/* CSV inputs: a row of numbers on each line, below any lines of text. */
#include "tools/cli/input.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_TEXT_LINES = 100, LONGEST_NUMBER = 400, SPARE_LINE_BYTES = 1 << 20 };

typedef struct {
    char *data;
    size_t size, capacity;
} buffer;

typedef struct csv_reader {
    struct csv_parser parser;
    header_rule header;
    buffer line, fields; /* the fields follow each other, each with its zero byte */
    size_t field_count;  /* up to the last that is not empty */
    size_t fields_seen;
    size_t line_number, text_lines, rows;
    bool after_return, out_of_memory;
    char delimiter;
    size_t header_fields; /* of the last line of text, if its first is empty; otherwise 0 */
    size_t skipped;       /* columns before the numbers: empty ones, or an index */
    size_t counting_line; /* a first row of 0, 1, 2, ... */
    size_t doubtful_line; /* a number such as 1,234, while no other shows what the comma means */
    bool decimal_comma, decimal_point;
} csv_reader;

#define BAD_LINE(input, format, ...) \
    BAD_INPUT("%s:%zu: " format, (input)->path, (input)->csv->line_number, __VA_ARGS__)

/* ---- Lines and fields ---- */

static void append(csv_reader *reader, buffer *text, const void *bytes, size_t size) {
    if (text->size + size >= text->capacity) {
        size_t capacity = 2 * (text->size + size) + 256;
        char *data = realloc(text->data, capacity);
        if (!data) {
            reader->out_of_memory = true;
            return;
        }
        *text = (buffer){data, text->size, capacity};
    }
    memcpy(text->data + text->size, bytes, size);
    text->size += size;
    text->data[text->size] = '\0';
}

static nninfer_status read_line(input_file *input, bool *found) {
    csv_reader *reader = input->csv;
    int byte = input_byte(input);
    if (byte == '\n' && reader->after_return)
        byte = input_byte(input);
    *found = byte != EOF;
    reader->line_number += *found;
    reader->line.size = 0;
    append(reader, &reader->line, "", 0);
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = input_byte(input)) {
        if (byte == 0)
            return BAD_LINE(input, "%s", "this is binary data or UTF-16, not CSV text in UTF-8");
        if (reader->line.size > SPARE_LINE_BYTES + input->port->elements * LONGEST_NUMBER)
            return BAD_LINE(input, "the line is too long for %zu values", input->port->elements);
        append(reader, &reader->line, &(char){(char)byte}, 1);
    }
    reader->after_return = byte == '\r';
    if (ferror(input->stream))
        return fail_on_file(input->path, "read");
    return reader->out_of_memory ? OUT_OF_MEMORY() : NNINFER_OK;
}

static void add_field(void *bytes, size_t size, void *user) {
    csv_reader *reader = user;
    const char *text = size ? bytes : "";
    for (; size && *text == ' '; size--)
        text++;
    while (size && text[size - 1] == ' ')
        size--;
    if (size == 0 && reader->delimiter == ' ')
        return;
    append(reader, &reader->fields, text, size);
    append(reader, &reader->fields, "", 1);
    reader->fields_seen++;
    if (size)
        reader->field_count = reader->fields_seen;
}

static nninfer_status split(csv_reader *reader) {
    reader->fields.size = reader->field_count = reader->fields_seen = 0;
    csv_set_delim(&reader->parser, (unsigned char)reader->delimiter);
    size_t size = reader->line.size;
    if (csv_parse(&reader->parser, reader->line.data, size, add_field, NULL, reader) != size ||
        csv_fini(&reader->parser, add_field, NULL, reader) != 0 || reader->out_of_memory)
        return OUT_OF_MEMORY();
    return NNINFER_OK;
}

static const char *next_field(const char *field) { return field + strlen(field) + 1; }

/* ---- Numbers ---- */

static bool is_word(const char *field, const char *const *words) {
    while (*words && strcasecmp(field, *words) != 0)
        words++;
    return *words != NULL;
}

/* As in 1,234, which is a thousand times more in one country than in another. */
static bool may_group_thousands(const char *field) {
    field += *field == '-' || *field == '+';
    size_t digits = strspn(field, "0123456789");
    return digits >= 1 && digits <= 3 && field[0] != '0' && field[digits] == ',' &&
           strspn(field + digits + 1, "0123456789") == 3 && !field[digits + 4];
}

static nninfer_status note_decimal_mark(input_file *input, const char *field) {
    csv_reader *reader = input->csv;
    bool comma = strchr(field, ',') != NULL;
    reader->decimal_point |= strchr(field, '.') != NULL;
    if (comma && (reader->delimiter == ';' || !may_group_thousands(field)))
        reader->decimal_comma = true;
    else if (comma && !reader->doubtful_line)
        reader->doubtful_line = reader->line_number;
    if (reader->decimal_point && (reader->decimal_comma || reader->doubtful_line))
        return BAD_LINE(input,
                        "with '%.40s', numbers hold both points and commas; use one decimal mark, "
                        "and no thousands separator",
                        field);
    return NNINFER_OK;
}

static bool parse_number(const char *field, nninfer_type type, void *row, int64_t index) {
    char text[LONGEST_NUMBER], *end = NULL;
    size_t length = strlen(field);
    if (length == 0 || length >= sizeof text)
        return false;
    if (isalpha((unsigned char)*field) && is_word(field, (const char *[]){"true", "false", NULL})) {
        nninfer_set_integer(type, row, index, tolower((unsigned char)*field) == 't');
        return true;
    }
    memcpy(text, field, length + 1);
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    errno = 0;
    if (type == NNINFER_FLOAT32) {
        float value = ((float *)row)[index] = strtof(text, &end);
        return !*end && !(errno == ERANGE && isinf(value));
    }
    int64_t integer = strtoll(text, &end, 10);
    if (*end) {
        double real = strtod(text, &end);
        if (*end || !(fabs(real) <= 0x1p53) || real != floor(real))
            return false;
        integer = (int64_t)real;
    } else if (errno) {
        return false;
    }
    nninfer_set_integer(type, row, index, integer);
    return nninfer_get_integer(type, row, index) == integer;
}

/* ---- The lines above the numbers ---- */

/* A number, or what stands in its place. Such a line is never skipped as a header. */
static bool is_like_number(const char *field) {
    static const char *const gaps[] = {"na", "n/a", "#n/a", "null", "none", "?", "-", NULL};
    float value = 0;
    if (parse_number(field, NNINFER_FLOAT32, &value, 0) || is_word(field, gaps))
        return true;
    char *end = NULL;
    if (strtod(field, &end) != 0 && memchr(field, '.', (size_t)(end - field)))
        return true; /* with a unit, as in 1.5kg */
    for (const char *at = field; *at; at++)
        if (isalpha((unsigned char)*at) && tolower((unsigned char)*at) != 'e')
            return false;
    return strpbrk(field, "0123456789") != NULL;
}

static bool is_counting(const csv_reader *reader) {
    const char *field = reader->fields.data;
    size_t first = *field == '\0', i = 0;
    for (field += first; first + i < reader->field_count; i++, field = next_field(field)) {
        char expected[24];
        snprintf(expected, sizeof expected, "%zu", i);
        if (strcmp(field, expected) != 0)
            return false;
    }
    return true;
}

static char delimiter_of(const csv_reader *reader) {
    const char *line = reader->line.data + strspn(reader->line.data, " \t");
    const char *tab = strchr(line, '\t');
    if (strchr(line, ';'))
        return ';';
    if (tab && tab[strspn(tab, " \t")] && tab[-1] != ',')
        return '\t';
    if (strchr(line, ',') && !reader->decimal_comma)
        return ',';
    return isalpha((unsigned char)*line) && strchr(line, ' ') &&
                   strncasecmp(line, "nan ", 4) != 0 && strncasecmp(line, "inf ", 4) != 0
               ? '\t'
               : ' ';
}

/* Decides whether the line is the first row of numbers, and if so how rows are laid out. */
static nninfer_status find_start(input_file *input, bool *is_row) {
    csv_reader *reader = input->csv;
    size_t numbers = 0, empty = 0, leading = 0, width = input->port->elements;
    const char *field = reader->fields.data;
    for (size_t i = 0; i < reader->field_count; i++, field = next_field(field)) {
        numbers += is_like_number(field);
        empty += !*field;
        leading += !*field && leading == i;
    }
    /* pandas writes an index column under an empty name, and numbers the unnamed columns. */
    bool counting = is_counting(reader) && reader->header == HEADER_AUTO && !reader->text_lines;
    bool is_text = 2 * numbers < reader->field_count - empty ||
                   (reader->header == HEADER_YES && !reader->text_lines) ||
                   (counting && leading == 1 && reader->field_count == width + 1);
    *is_row = !is_text || reader->header == HEADER_NO;
    if (!*is_row) {
        reader->header_fields = leading ? reader->field_count : 0;
        if (++reader->text_lines > MAX_TEXT_LINES)
            return BAD_LINE(input, "the first %d lines hold text, not numbers", MAX_TEXT_LINES);
        return NNINFER_OK;
    }
    if (reader->field_count == width + 1 && reader->header_fields == width + 1)
        reader->skipped = 1;
    else if (reader->field_count == width + leading)
        reader->skipped = leading;
    if (counting && width >= 3)
        reader->counting_line = reader->line_number;
    return NNINFER_OK;
}

/* ---- Rows ---- */

static nninfer_status check_row(const input_file *input) {
    const csv_reader *reader = input->csv;
    size_t width = input->port->elements, count = reader->field_count - reader->skipped;
    if (reader->field_count < reader->skipped)
        count = 0;
    if (count != width)
        return BAD_LINE(input, "the row has %zu value%s, but the input '%s' takes %zu%s", count,
                        count == 1 ? "" : "s", input->port->name, width,
                        reader->delimiter == ',' && count == 2 * width
                            ? "; if the commas are decimal marks, add --decimal-comma"
                            : "");
    if (reader->counting_line && reader->rows == 1 &&
        (width >= 32 || strchr(reader->line.data, '.')))
        return BAD_INPUT("%s:%zu: 0, 1, 2, ... may be column names or a row; say --header yes or "
                         "--header no",
                         input->path, reader->counting_line);
    return NNINFER_OK;
}

static nninfer_status parse_row(input_file *input, void *row) {
    csv_reader *reader = input->csv;
    TRY(check_row(input));
    const char *field = reader->fields.data;
    for (size_t i = 0; i < reader->field_count; i++, field = next_field(field)) {
        if (i < reader->skipped) {
            if (*field && reader->header_fields != reader->field_count)
                return BAD_LINE(input, "column %zu holds '%.40s', but is empty above", i + 1,
                                field);
            continue;
        }
        if (!*field)
            return BAD_LINE(input, "column %zu is empty; write nan for a missing value", i + 1);
        if (!parse_number(field, input->port->type, row, (int64_t)(i - reader->skipped)))
            return BAD_LINE(input, "column %zu holds '%.40s', which is not a plain %s number",
                            i + 1, field, nninfer_type_name(input->port->type));
        TRY(note_decimal_mark(input, field));
    }
    reader->rows++;
    return NNINFER_OK;
}

static nninfer_status take_line(input_file *input, void *row, bool *is_row) {
    csv_reader *reader = input->csv;
    const char *start = reader->line.data + strspn(reader->line.data, " \t");
    *is_row = false;
    if (start[0] == '#' && (!start[1] || start[1] == ' ')) /* not a spreadsheet's #N/A */
        return NNINFER_OK;
    if (reader->rows == 0)
        reader->delimiter = delimiter_of(reader);
    TRY(split(reader));
    *is_row = reader->field_count > 0;
    if (*is_row && reader->rows == 0)
        TRY(find_start(input, is_row));
    return *is_row ? parse_row(input, row) : NNINFER_OK;
}

nninfer_status csv_reader_read(input_file *input, size_t limit, size_t *rows) {
    csv_reader *reader = input->csv;
    bool found = true;
    for (*rows = 0; *rows < limit && found;) {
        bool is_row = false;
        TRY(read_line(input, &found));
        if (found)
            TRY(take_line(input, (char *)input->chunk + *rows * row_bytes(input->port), &is_row));
        *rows += is_row;
    }
    if (reader->rows == 0)
        return BAD_INPUT("%s: has no rows of numbers", input->path);
    if (reader->doubtful_line && !reader->decimal_comma)
        return BAD_INPUT("%s:%zu: a comma before three digits may be a decimal mark or group "
                         "thousands; add --decimal-comma, or remove the separators",
                         input->path, reader->doubtful_line);
    return NNINFER_OK;
}

nninfer_status csv_reader_open(input_file *input, const cli_options *options) {
    input->csv = calloc(1, sizeof *input->csv);
    if (!input->csv || csv_init(&input->csv->parser, 0) != 0)
        return OUT_OF_MEMORY();
    input->csv->header = options->header;
    input->csv->decimal_comma = options->decimal_comma;
    if (input->head_size >= 3 && !memcmp(input->head, "\xEF\xBB\xBF", 3))
        input->offset = 3;
    return NNINFER_OK;
}

void csv_reader_close(csv_reader *reader) {
    if (!reader)
        return;
    csv_free(&reader->parser);
    free(reader->line.data);
    free(reader->fields.data);
    free(reader);
}
