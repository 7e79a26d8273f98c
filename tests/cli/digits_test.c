#include "tests/support/support.h"
#include "tools/cli/digits.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const struct {
    float value;
    const char *text;
} cases[] = {
    {0, "0"},
    {-0.0F, "-0"},
    {1, "1"},
    {0.1F, "0.1"},
    {-12.5F, "-12.5"},
    {1200, "1200"},
    {1e-4F, "0.0001"},
    {1e-5F, "1e-05"},
    {1e8F, "100000000"},
    {1e9F, "1e+09"},
    {1.0F / 3, "0.33333334"},
    {16777216, "16777216"},
    {FLT_MAX, "3.4028235e+38"},
    {FLT_TRUE_MIN, "1e-45"},
    {-INFINITY, "-inf"},
    {NAN, "nan"},
};

START_TEST(known_values) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[FLOAT_TEXT_BYTES] = "";
        text[format_float(cases[i].value, text)] = '\0';
        ck_assert_str_eq(text, cases[i].text);
    }
}
END_TEST

static void assert_reads_back(uint32_t bits) {
    float value = 0;
    char text[FLOAT_TEXT_BYTES];
    memcpy(&value, &bits, sizeof value);
    text[format_float(value, text)] = '\0';
    if (strtof(text, NULL) != value || (float)strtod(text, NULL) != value)
        ck_abort_msg("%a was printed as %s", value, text);
}

START_TEST(floats_of_every_size_read_back) {
    for (uint32_t bits = 0; bits < 0x7F800000; bits += 1009)
        assert_reads_back(bits);
    for (uint32_t power = 1 << 23; power <= 0x7F800000; power += 1 << 23) {
        assert_reads_back(power - 1);
        assert_reads_back(power);
    }
}
END_TEST

void add_tests(Suite *suite) {
    ADD_TEST(suite, known_values);
    ADD_TEST(suite, floats_of_every_size_read_back);
}
