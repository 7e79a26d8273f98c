#include "tools/cli/csv_columns.h"

#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    int length;
    size_t index, matches;
} column;

static column match(const csv_record *header, const char *name, size_t length,
                    int (*compare)(const char *, const char *, size_t)) {
    column result = {name, (int)length};
    for (size_t i = 0; i < header->filled; i++)
        if (!compare(csv_field(header, i), name, length) && !csv_field(header, i)[length]) {
            result.index = i;
            result.matches++;
        }
    return result;
}

static column find(const csv_record *header, const char *name, size_t length) {
    column exact = match(header, name, length, strncmp);
    return exact.matches ? exact : match(header, name, length, strncasecmp);
}

/* One name is a range of one. */
static void find_range(const csv_record *header, const char *text, column ends[2]) {
    const char *dots = strstr(text, "..");
    ends[0] = ends[1] = find(header, text, strlen(text));
    if (ends[0].matches || !dots)
        return;
    ends[0] = find(header, text, (size_t)(dots - text));
    ends[1] = find(header, dots + 2, strlen(dots + 2));
}

static nninfer_status check_range(const input_file *input, const csv_record *header,
                                  const column ends[2]) {
    for (int i = 0; i < 2; i++)
        if (ends[i].matches != 1)
            return BAD_RECORD(input, header, "the header has %s column '%.*s'",
                              ends[i].matches ? "more than one" : "no", ends[i].length,
                              ends[i].name);
    if (ends[0].index > ends[1].index)
        return BAD_RECORD(input, header, "the columns %s come in the other order", ends[0].name);
    return NNINFER_OK;
}

nninfer_status csv_columns_find(const input_file *input, const csv_record *header,
                                const csv_record *names, size_t *columns, bool *found) {
    column ends[2];
    *found = false;
    for (size_t i = 0; i < names->filled && !*found; i++) {
        find_range(header, csv_field(names, i), ends);
        *found = ends[0].matches || ends[1].matches;
    }
    if (!*found)
        return NNINFER_OK;
    size_t count = 0, width = input->port->elements;
    for (size_t i = 0; i < names->filled; i++) {
        find_range(header, csv_field(names, i), ends);
        TRY(check_range(input, header, ends));
        for (size_t index = ends[0].index; index <= ends[1].index; index++, count++)
            if (count < width)
                columns[count] = index;
    }
    if (count != width)
        return BAD_USAGE("--columns names %zu column%s, but the input '%s' takes %zu", count,
                         count == 1 ? "" : "s", input->port->name, width);
    return NNINFER_OK;
}
