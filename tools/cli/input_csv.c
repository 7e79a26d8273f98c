/* CSV inputs: a row of numbers on each line, below any lines of text. */
#include "tools/cli/csv_columns.h"
#include "tools/cli/csv_number.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_TEXT_LINES = 100 };

typedef struct csv_reader {
    csv_record record;
    csv_record names; /* of the input's columns */
    header_rule header;
    char delimiter;
    size_t text_lines, rows;

    size_t *columns;      /* the field of each value */
    size_t header_fields; /* of the last line of text */
    size_t unnamed;       /* the columns with which that begins, such as an index */
    size_t blank;         /* columns before the numbers that must stay empty */
    bool by_name;

    size_t counting_line; /* a first line of 0, 1, 2, ... */
    size_t doubtful_line; /* a number such as 1,234, while no other shows what its mark means */
    bool has_comma, has_point, mark_is_known;
} csv_reader;

#define BAD_LINE(input, ...) BAD_RECORD(input, &(input)->csv->record, __VA_ARGS__)

/* ---- The lines above the numbers ---- */

static bool begins_with_text(const char *line) {
    return isalpha((unsigned char)*line) && strncasecmp(line, "nan ", 4) != 0 &&
           strncasecmp(line, "inf ", 4) != 0;
}

static nninfer_status split_by_any_delimiter(input_file *input) {
    csv_reader *reader = input->csv;
    csv_record *record = &reader->record;
    const char *line = (const char *)record->text.data + strspn(record->text.data, " \t");
    bool text = begins_with_text(line);
    if (record->has_semicolon)
        reader->delimiter = ';';
    else if (record->has_tab && !strstr(line, ",\t"))
        reader->delimiter = '\t';
    else if (record->has_comma)
        reader->delimiter = ',';
    else /* a title is one field, whatever numbers it holds */
        reader->delimiter = text ? '\t' : ' ';
    if (reader->delimiter == ',' && reader->has_comma && !text && !record->has_quotes) {
        TRY(csv_record_split(record, line, ' '));
        if (record->count == input->port->elements)
            reader->delimiter = ' '; /* the commas are decimal marks */
    }
    return csv_record_split(record, record->text.data, reader->delimiter);
}

/* pandas numbers the columns that have no names. */
static bool is_counting(const csv_record *record, size_t first) {
    for (size_t i = first; i < record->filled; i++) {
        char expected[24];
        snprintf(expected, sizeof expected, "%zu", i - first);
        if (strcmp(csv_field(record, i), expected) != 0)
            return false;
    }
    return true;
}

static bool is_mostly_text(const csv_record *record, size_t width) {
    size_t numbers = 0, words = 0;
    float value = 0;
    for (size_t i = 0; i < record->filled; i++) {
        const char *field = csv_field(record, i);
        if (record->filled == width && csv_number_parse(field, NNINFER_FLOAT32, &value, 0))
            return false; /* a damaged row, which must not vanish */
        bool number = csv_is_like_number(field);
        numbers += number;
        words += *field && !number;
    }
    return numbers < words || (words && numbers == words && record->filled < width);
}

/* pandas writes its index under no name, and on a second round trip under "Unnamed: 0". */
static nninfer_status skip_text(input_file *input) {
    csv_reader *reader = input->csv;
    const csv_record *record = &reader->record;
    size_t unnamed = 0;
    while (unnamed < record->filled &&
           (!*csv_field(record, unnamed) || !strncmp(csv_field(record, unnamed), "Unnamed: ", 9)))
        unnamed++;
    if (record->filled != reader->header_fields || unnamed < reader->unnamed)
        reader->unnamed = unnamed;
    reader->header_fields = record->filled;
    if (++reader->text_lines > MAX_TEXT_LINES)
        return BAD_LINE(input, "more than %d lines hold text, not numbers", MAX_TEXT_LINES);
    return NNINFER_OK;
}

static nninfer_status take_columns_in_order(input_file *input, size_t empty) {
    csv_reader *reader = input->csv;
    size_t width = input->port->elements, filled = reader->record.filled, first = 0;
    if (input->columns || input->shares_table)
        return BAD_INPUT("%s: has no header with a column '%s'", input->path,
                         input->columns ? csv_field(&reader->names, 0) : input->port->name);
    if (filled == reader->header_fields && reader->unnamed < filled)
        first = reader->unnamed;
    if (filled == width + empty && empty > first)
        first = reader->blank = empty;
    for (size_t i = 0; i < width; i++)
        reader->columns[i] = first + i;
    return NNINFER_OK;
}

/* Decides whether the record is the first row of numbers, and if so which fields are the input. */
static nninfer_status find_start(input_file *input, bool *is_row) {
    csv_reader *reader = input->csv;
    const csv_record *record = &reader->record;
    size_t width = input->port->elements, empty = 0;
    *is_row = false;
    if (reader->header != HEADER_NO)
        TRY(csv_columns_find(input, record, &reader->names, reader->columns, &reader->by_name));
    if (reader->by_name)
        return skip_text(input);
    while (empty < record->filled && !*csv_field(record, empty))
        empty++;
    bool may_be_header = reader->header_fields < width;
    bool counting = may_be_header && reader->header == HEADER_AUTO && empty <= 1 &&
                    record->filled == width + empty && is_counting(record, empty);
    if (counting && (empty || width >= 3))
        reader->counting_line = record->line;
    if (reader->header != HEADER_NO &&
        (is_mostly_text(record, width) || (may_be_header && reader->header == HEADER_YES) ||
         (counting && empty)))
        return skip_text(input);
    *is_row = true;
    return take_columns_in_order(input, empty);
}

/* ---- Rows ---- */

/* Looks at the row after a line of 0, 1, 2, ..., which was taken as a header only if it had room
 * for an index. */
static nninfer_status check_counting_line(input_file *input) {
    csv_reader *reader = input->csv;
    const csv_record *record = &reader->record;
    size_t line = reader->counting_line;
    if (!line || line == record->line)
        return NNINFER_OK;
    reader->counting_line = 0;
    bool decimals = false;
    for (size_t i = 0; i < record->filled; i++)
        decimals |= strpbrk(csv_field(record, i), ".,") != NULL;
    bool doubtful = reader->rows ? decimals || input->port->elements >= 32 : !*csv_field(record, 0);
    return doubtful ? BAD_INPUT("%s:%zu: 0, 1, 2, ... may be column names or a row; say --header "
                                "yes or --header no",
                                input->path, line)
                    : NNINFER_OK;
}

static nninfer_status wrong_width(const input_file *input, size_t count) {
    const csv_reader *reader = input->csv;
    size_t width = input->port->elements;
    const char *hint = "";
    if (count > width && reader->header_fields == reader->record.filled)
        hint = "; choose among the columns with --columns";
    else if (count == 2 * width && reader->delimiter == ',')
        hint = "; if the commas are decimal marks, add --decimal-mark comma";
    else if (reader->columns[0] > reader->blank)
        hint = "; a first column with no name is an index";
    return BAD_LINE(input, "the row has %zu value%s, but the input '%s' takes %zu%s", count,
                    count == 1 ? "" : "s", input->port->name, width, hint);
}

static nninfer_status check_fields(const input_file *input) {
    const csv_reader *reader = input->csv;
    const csv_record *record = &reader->record;
    if (reader->by_name &&
        (record->filled > reader->header_fields || record->count < reader->header_fields))
        return BAD_LINE(input, "the header has %zu columns, but this row has %zu",
                        reader->header_fields, record->count);
    if (!reader->by_name && record->filled > reader->columns[0] + input->port->elements)
        return wrong_width(input, record->filled - reader->columns[0]);
    for (size_t i = 0; i < reader->blank; i++)
        if (*csv_field(record, i))
            return BAD_LINE(input, "column %zu holds '%.40s', but is empty above", i + 1,
                            csv_field(record, i));
    return NNINFER_OK;
}

/* Semicolons suggest decimal commas, and any other delimiter decimal points. */
static nninfer_status note_decimal_mark(input_file *input, const char *field) {
    csv_reader *reader = input->csv;
    const char *mark = field;
    while (*mark && *mark != '.' && *mark != ',')
        mark++;
    if (!*mark)
        return NNINFER_OK;
    *(*mark == ',' ? &reader->has_comma : &reader->has_point) = true;
    if (reader->has_comma && reader->has_point)
        return BAD_LINE(input,
                        "with '%.40s', both points and commas are in use; write numbers with one "
                        "decimal mark, and no thousands separator",
                        field);
    reader->mark_is_known = reader->mark_is_known || (*mark == ',') == (reader->delimiter == ';') ||
                            !csv_may_group_thousands(field);
    if (!reader->doubtful_line)
        reader->doubtful_line = reader->record.line;
    return NNINFER_OK;
}

static nninfer_status parse_row(input_file *input, void *row) {
    csv_reader *reader = input->csv;
    TRY(check_counting_line(input));
    TRY(check_fields(input));
    for (size_t i = 0; i < input->port->elements; i++) {
        size_t column = reader->columns[i];
        const char *field = csv_field(&reader->record, column);
        if (column >= reader->record.count && reader->record.filled)
            return wrong_width(input, i);
        if (!*field)
            return BAD_LINE(input, "column %zu is empty; write nan for a missing value",
                            column + 1);
        if (!csv_number_parse(field, input->port->type, row, i))
            return BAD_LINE(input,
                            "column %zu holds '%.40s', which is not a plain %s number, in ASCII "
                            "and with no unit or thousands separator",
                            column + 1, field, nninfer_type_name(input->port->type));
        TRY(note_decimal_mark(input, field));
    }
    reader->rows++;
    return NNINFER_OK;
}

static nninfer_status take_record(input_file *input, void *row, bool *is_row) {
    csv_reader *reader = input->csv;
    csv_record *record = &reader->record;
    bool started = reader->rows || reader->by_name;
    TRY(started ? csv_record_split(record, record->text.data, reader->delimiter)
                : split_by_any_delimiter(input));
    /* pandas writes a missing value that is alone in its row as "". */
    *is_row = record->filled || (input->port->elements == 1 && !strcmp(record->text.data, "\"\""));
    if (*is_row && !started)
        TRY(find_start(input, is_row));
    return *is_row ? parse_row(input, row) : NNINFER_OK;
}

nninfer_status csv_reader_read(input_file *input, size_t limit, size_t *rows) {
    csv_reader *reader = input->csv;
    bool found = true;
    for (*rows = 0; *rows < limit && found;) {
        bool is_row = false;
        TRY(csv_record_read(&reader->record, input, &found));
        if (found)
            TRY(take_record(input, (char *)input->chunk + *rows * row_bytes(input->port), &is_row));
        *rows += is_row;
    }
    if (reader->rows == 0)
        return BAD_INPUT("%s: has no rows of numbers", input->path);
    if (!reader->doubtful_line || reader->mark_is_known)
        return NNINFER_OK;
    const char *mark = reader->has_comma ? "comma" : "point";
    return BAD_INPUT("%s:%zu: a %s before three digits may be a decimal mark or group thousands; "
                     "add --decimal-mark %s, or remove the separators",
                     input->path, reader->doubtful_line, mark, mark);
}

/* An input of one value is found by its own name, unless a row could hold that. */
static nninfer_status read_names(const input_file *input, csv_record *names) {
    if (input->columns)
        return csv_record_split(names, input->columns, ',');
    if (input->port->elements == 1 && !csv_is_like_number(input->port->name))
        return csv_record_split(names, input->port->name, '\0');
    return input->shares_table
               ? BAD_USAGE("name the columns of %s for each input: add --columns %s=FIRST..LAST",
                           input->path, input->port->name)
               : NNINFER_OK;
}

nninfer_status csv_reader_open(input_file *input, const cli_options *options) {
    csv_reader *reader = input->csv = calloc(1, sizeof *reader);
    if (!reader)
        return OUT_OF_MEMORY();
    reader->header = options->header;
    reader->has_comma = options->decimal_mark == DECIMAL_COMMA;
    reader->has_point = options->decimal_mark == DECIMAL_POINT;
    reader->mark_is_known = options->decimal_mark != DECIMAL_AUTO;
    reader->columns = calloc(input->port->elements, sizeof *reader->columns);
    if (!reader->columns)
        return OUT_OF_MEMORY();
    if (input->head_size >= 3 && !memcmp(input->head, "\xEF\xBB\xBF", 3))
        input->offset = 3;
    TRY(csv_record_init(&reader->record));
    TRY(csv_record_init(&reader->names));
    return read_names(input, &reader->names);
}

void csv_reader_close(csv_reader *reader) {
    if (!reader)
        return;
    csv_record_free(&reader->record);
    csv_record_free(&reader->names);
    free(reader->columns);
    free(reader);
}
