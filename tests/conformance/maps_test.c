/* Every registered map and view, against its reference. */
#include "tests/conformance/registry.h"

START_TEST(maps_match_their_references) {
    nninfer_check_options options = chosen_options();
    hold_devices();
    ASSERT_OK(conformance_check_maps(registered_types(), &options));
}
END_TEST

void add_tests(Suite *suite) { ADD_TEST(suite, maps_match_their_references); }
