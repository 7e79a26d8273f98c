/* Every registered layer type, against its reference.
 *
 * NNINFER_CONFORMANCE_ROUNDS=N tries more combinations, NNINFER_CONFORMANCE_SMALL=1 suits a
 * simulator, and CK_RUN_CASE takes the name of a type with stages, or "maps". */
#include "core/conformance/conformance.h"
#include "tests/support/support.h"

#include <stdlib.h>

static const nninfer_layer_type *types[1024];
static nninfer_check_options options;

START_TEST(maps_match_their_references) {
    ck_assert_ptr_null(nninfer_layer_type_at(COUNT_OF(types) - 1));
    ASSERT_OK(conformance_check_maps(types, &options));
}
END_TEST

START_TEST(stages_match_their_references) {
    ASSERT_OK(conformance_check_stages(types[_i], types, &options));
}
END_TEST

void add_tests(Suite *suite) {
    const char *rounds = getenv("NNINFER_CONFORMANCE_ROUNDS");
    options.rounds = rounds ? strtoul(rounds, NULL, 10) : 1;
    options.small = getenv("NNINFER_CONFORMANCE_SMALL") != NULL;
    tcase_add_test(test_case(suite, "maps"), maps_match_their_references);
    for (int i = 0; i + 1 < (int)COUNT_OF(types) && nninfer_layer_type_at(i); i++) {
        types[i] = nninfer_layer_type_at(i);
        if (types[i]->stages)
            tcase_add_loop_test(test_case(suite, types[i]->name), stages_match_their_references, i,
                                i + 1);
    }
}
