/* A host program whose locale writes a decimal comma. */
#include "tests/session/fixtures.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

/* Numbers reach the source as an attribute and as a scalar constant. */
static const char MODEL[] =
    "input: 2\nconstants: {scale: 1234.5}\nlayers:\n"
    "- {name: fc, type: dense, units: 1, weight: [[0.5, -1.25e0]], bias: [0.25]}\n"
    "- {name: leak, type: leaky_relu, alpha: 0.375}\n"
    "- {type: mul, from: [leak, scale]}\n";

static const char *explain_in(const char *locale, const char *one_and_a_half) {
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, locale));
    nninfer_session *session = NULL;
    float result = 0;
    ASSERT_OK(nninfer_open(test_write_text("model.yaml", MODEL), NULL, &session));
    ASSERT_OK(nninfer_run(session, (const float[]){1, 2}, &result, 1));
    ck_assert(result == -1.75F * 0.375F * 1234.5F);
    char *text = NULL, printed[8];
    ASSERT_OK(nninfer_explain(session, 1, true, &text));
    const char *report = test_format("%s", text);
    nninfer_free(text);
    nninfer_close(session);
    snprintf(printed, sizeof printed, "%.1f", 1.5);
    ck_assert_str_eq(printed, one_and_a_half); /* the locale is in force, and was left alone */
    return report;
}

START_TEST(yaml_numbers_source_and_json_are_the_same_as_under_c) {
    const char *german = explain_in("de_DE.UTF-8", "1,5");
    ASSERT_CONTAINS(german, "#define");
    ASSERT_CONTAINS(german, "estimated_us");
    ck_assert(strcmp(german, explain_in("C", "1.5")) == 0);
}
END_TEST

void add_tests(Suite *suite) {
    setenv("LOCPATH", "tests/session/locales", 1);
    ADD_TEST(suite, yaml_numbers_source_and_json_are_the_same_as_under_c);
}
