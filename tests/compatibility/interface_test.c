/* What programs and plugins were built against in each release is still there. */
#include "nninfer/conformance.h"
#include "nninfer/npy.h"
#include "nninfer/opencl.h"
#include "nninfer/parameters.h"
#include "tests/support/support.h"

#define HAS_TYPE(thing, ...) __builtin_types_compatible_p(__typeof__(thing), __VA_ARGS__)
/* Offsets and sizes were recorded where pointers have 8 bytes. */
#define IS_AT(found, recorded) (sizeof(void *) != 8 || (found) == (recorded))

#define FUNCTION(name, ...) _Static_assert(HAS_TYPE(name, __VA_ARGS__), #name)
#define FIELD(owner, name, offset, ...) \
    _Static_assert( \
        HAS_TYPE(((owner *)0)->name, __VA_ARGS__) && IS_AT(offsetof(owner, name), offset), #name)
/* Those two say their own size, and are only ever pointed to. */
#define FIXED_SIZE(name, bytes) \
    _Static_assert(IS_AT(sizeof(name), bytes) || HAS_TYPE(name, nninfer_layer_type) || \
                       HAS_TYPE(name, nninfer_stage), \
                   #name)
#define CONSTANT(name, value) _Static_assert((name) == (value), #name)

#include "tests/compatibility/0.1/declarations.h"
#include "tests/compatibility/0.2/declarations.h"

/* A later field must not lie in padding that an older caller leaves unset. */
#define ENDS_WITH(owner, last) \
    _Static_assert(offsetof(owner, last) + sizeof(void *) == sizeof(owner), #owner)
ENDS_WITH(nninfer_options, threads);
ENDS_WITH(nninfer_model_options, vjp);
ENDS_WITH(nninfer_check_options, rounds);

/* Operands by position, attributes with their defaults, and choices with their numbers. */
static const char *words_of(const nninfer_layer_type *type) {
    const char *words = "";
    const nninfer_operand *operands = nninfer_operands_of(type);
    for (size_t i = 0; operands[i].name; i++)
        words = test_format("%s %zu:%s", words, i, operands[i].name);
    for (const nninfer_attribute *each = nninfer_attributes_of(type); each->name; each++) {
        words = test_format(each->required ? "%s %s" : "%s %s=%g", words, each->name, each->preset);
        for (size_t i = 0; each->choices && each->choices[i]; i++)
            words = test_format("%s %s:%zu:%s", words, each->name, i, each->choices[i]);
    }
    return test_format("%s ", words);
}

static const nninfer_layer_type *type_named(const char *name) {
    for (size_t i = 0; nninfer_layer_type_at(i); i++)
        if (!strcmp(nninfer_layer_type_at(i)->name, name))
            return nninfer_layer_type_at(i);
    ck_abort_msg("the layer type %s is gone", name);
}

static const char *const RELEASES[] = {"0.1", "0.2"};

START_TEST(released_layer_types_keep_their_operands_and_defaults) {
    const char *path = test_format("tests/compatibility/%s/layers.txt", RELEASES[_i]);
    char *rest = NULL, *text = test_read(path, NULL);
    ck_assert_uint_gt(strlen(text), 0);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *words = NULL;
        const char *present = words_of(type_named(strtok_r(line, " ", &words)));
        for (const char *word; (word = strtok_r(NULL, " ", &words));)
            ASSERT_CONTAINS(present, test_format(" %s ", word));
    }
}
END_TEST

static void pass_on(nninfer_graph *graph, void *user) {
    nninfer_add_output(graph, "y",
                       nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){0}));
}

START_TEST(what_a_later_release_added_is_refused_if_it_is_used) {
    nninfer_layer_type plugin = {.size = sizeof plugin, .name = "later", .view = true};
    struct {
        nninfer_model_options known;
        size_t added;
    } options = {{.size = sizeof options,
                  .layer_types = (const nninfer_layer_type *const[]){&plugin, NULL}}};
    nninfer_model *model = NULL;
    ASSERT_OK(nninfer_model_build("m", pass_on, NULL, &options.known, &model));
    nninfer_model_release(model);
    if (_i == 0)
        options.added = 1;
    else
        plugin.size = 4096;
    ASSERT_FAILS(nninfer_model_build("m", pass_on, NULL, &options.known, &model),
                 NNINFER_ERROR_ARGUMENT, "nninfer " NNINFER_VERSION);
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, released_layer_types_keep_their_operands_and_defaults, COUNT_OF(RELEASES));
    ADD_LOOP_TEST(suite, what_a_later_release_added_is_refused_if_it_is_used, 2);
}
