/* Each registered layer type with stages, against its reference. CK_RUN_CASE takes its name. */
#include "tests/conformance/registry.h"

#include <fcntl.h>
#include <unistd.h>

START_TEST(stages_match_their_references) {
    nninfer_check_options options = chosen_options();
    hold_devices();
    ASSERT_OK(conformance_check_stages(nninfer_layer_type_at(_i), registered_types(), &options));
}
END_TEST

/* Bazel runs shards side by side, and wants to be told that a test knows of them. */
void add_tests(Suite *suite) {
    size_t shards = number_in("TEST_TOTAL_SHARDS", 1), shard = number_in("TEST_SHARD_INDEX", 0);
    const char *status_file = getenv("TEST_SHARD_STATUS_FILE");
    if (status_file)
        close(creat(status_file, 0600));
    size_t turn = 0;
    for (int i = 0; nninfer_layer_type_at(i); i++) {
        const nninfer_layer_type *type = nninfer_layer_type_at(i);
        if (type->stages && turn++ % shards == shard)
            tcase_add_loop_test(test_case(suite, type->name), stages_match_their_references, i,
                                i + 1);
    }
}
