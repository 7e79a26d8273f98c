/* A host program whose locale writes a decimal comma. */
#include "tests/session/fixtures.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

/* Numbers reach the source as an attribute and as a scalar constant. */
static void add_fractions(nninfer_graph *graph, void *user) {
    const nninfer_value *x =
        nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {5}});
    x = add_dense(graph, "fc", NNINFER_STRATEGY_AUTO, x, 9, NULL);
    x = nninfer_add_node(graph, "leaky_relu", NNINFER_INPUTS(x),
                         NNINFER_SETTINGS({.name = "alpha", .number = 0.375}));
    x = nninfer_add_node(graph, "mul", NNINFER_INPUTS(x, nninfer_add_scalar(graph, 1234.5F)), NULL);
    nninfer_add_output(graph, "y", x);
}

static const char *explain_in(const char *locale, const char *one_and_a_half) {
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, locale));
    nninfer_session *session =
        open_session(build_model(add_fractions, NULL, NULL), "cpu", NNINFER_STRATEGY_AUTO, NULL);
    assert_matches_reference(session, 3);
    char *text = NULL, printed[8];
    ASSERT_OK(nninfer_explain(session, 3, true, &text));
    const char *report = test_format("%s", text);
    nninfer_free(text);
    snprintf(printed, sizeof printed, "%.1f", 1.5);
    ck_assert_str_eq(printed, one_and_a_half); /* the locale is in force, and was left alone */
    return report;
}

START_TEST(source_and_reports_are_the_same_as_under_c) {
    const char *german = explain_in("de_DE.UTF-8", "1,5");
    ASSERT_CONTAINS(german, "#define");
    ck_assert(strcmp(german, explain_in("C", "1.5")) == 0);
}
END_TEST

void add_tests(Suite *suite) {
    setenv("LOCPATH", "tests/session/locales", 1);
    ADD_TEST(suite, source_and_reports_are_the_same_as_under_c);
}
