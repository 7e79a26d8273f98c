/* Keeps the table at the end of docs/onnx.md equal to the registry. `bazel run` rewrites it. */
#include "core/ir/registry.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>

static const char page[] = "docs/onnx.md";
static const char heading[] = "| Operator | Limits |\n|---|---|\n";

static int compare_lines(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static const char *table_of_registry(void) {
    enum { MOST = 1000 };
    char **lines = test_alloc(MOST, sizeof *lines);
    size_t count = 0;
    const nninfer_layer_type *type = NULL;
    for (size_t i = 0; (type = nn_descriptor_at(i)); i++)
        for (const nninfer_onnx_operator *op = type->onnx; op && op->name; op++) {
            ck_assert(count < MOST);
            lines[count++] = test_format("| %s%s%s | %s |\n", op->domain ? op->domain : "",
                                         op->domain ? "." : "", op->name, op->note ? op->note : "");
        }
    qsort((void *)lines, count, sizeof *lines, compare_lines);
    const char *table = heading;
    for (size_t i = 0; i < count; i++)
        table = test_format("%s%s", table, lines[i]);
    return table;
}

START_TEST(the_table_of_operators_is_current) {
    const char *workspace = getenv("BUILD_WORKSPACE_DIRECTORY");
    const char *text = test_read(page, NULL), *table = strstr(text, heading);
    ck_assert_ptr_nonnull(table);
    if (!workspace) {
        ck_assert_msg(!strcmp(table, table_of_registry()),
                      "%s is out of date: run `bazel run //tests/onnx:table_test`", page);
        return;
    }
    FILE *stream = fopen(test_format("%s/%s", workspace, page), "w");
    ck_assert_ptr_nonnull(stream);
    ck_assert_int_gt(fprintf(stream, "%.*s%s", (int)(table - text), text, table_of_registry()), 0);
    ck_assert_int_eq(fclose(stream), 0);
}
END_TEST

void add_tests(Suite *suite) { ADD_TEST(suite, the_table_of_operators_is_current); }
