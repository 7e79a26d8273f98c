/* Each family's BUILD file names the families whose types it adds by name. The linker sends every
 * call of nninfer_add_node here, while the fuzzers' seeds, each operator, each sample and each
 * `split` are built. */
#include "core/ir/graph.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/targets.h"
#include "tests/onnx/writer.h"

#define TEXT_NOW(...) #__VA_ARGS__
#define TEXT(...) TEXT_NOW(__VA_ARGS__)

enum { MAX_FAMILIES = 64 };

/* By the family that asked, and then the family of the type: the type's name. */
static const char *added[MAX_FAMILIES][MAX_FAMILIES];

static int family_of(const nninfer_layer_type *descriptor) {
    for (int family = 0; nn_builtin_families[family]; family++)
        for (const nninfer_layer_type *const *each = nn_builtin_families[family]; *each; each++)
            if (*each == descriptor)
                return family;
    return -1;
}

typedef const nninfer_value *adder(nninfer_graph *graph, const char *type,
                                   const nninfer_value *const *inputs, size_t input_count,
                                   const nninfer_setting *settings);
adder __real_nninfer_add_node, __wrap_nninfer_add_node; /* NOLINT(bugprone-reserved-identifier) */

/* A rewrite may copy a node that it has found, whose family is then there in any case. */
const nninfer_value *__wrap_nninfer_add_node(nninfer_graph *graph, const char *type,
                                             const nninfer_value *const *inputs, size_t input_count,
                                             const nninfer_setting *settings) {
    const nninfer_layer_type *found = nninfer_builtin_type(type);
    int from = family_of(graph->author), to = family_of(found);
    bool copied = false;
    for (size_t i = 0; graph->written.node_count && i < graph->value_count; i++)
        copied |= graph->values[i]->base.producer && graph->values[i]->base.producer->type == found;
    if (from >= 0 && to >= 0 && !copied)
        added[from][to] = found->name;
    return __real_nninfer_add_node(graph, type, inputs, input_count, settings);
}

static void build_sample(nninfer_graph *graph, void *user) {
    const nninfer_layer_type *type = graph->author = user;
    const nninfer_value *y = type->sample(
        graph, nninfer_add_input(graph, "x", NNINFER_FLOAT32, &(nninfer_shape){1, {64}}));
    if (y && type->split)
        type->split(graph, nn_storage_of(y)->base.producer);
    graph->author = NULL;
    nninfer_add_output(graph, "y", y);
}

/* Many of the guesses are invalid, and get only so far. */
static void try_onnx(const char *nodes) {
    nninfer_model *model = NULL;
    (void)nninfer_model_load(write_onnx(test_format("opset 23; out y; %s", nodes)), NULL, &model);
    nninfer_model_release(model);
}

static void build_everything(void) {
    test_write(FUZZ_SIDE_FILE, test_random(8, 1), sizeof(float[8]));
    for (const char *const *nodes = onnx_seeds; *nodes; nodes++)
        try_onnx(*nodes);
    const nninfer_layer_type *type = NULL;
    for (size_t i = 0; (type = nn_descriptor_at(i)); i++) {
        for (const nninfer_onnx_operator *op = type->onnx; op && op->name; op++)
            for (int form = 0; form < 4; form++)
                try_onnx(test_format("in x %s[n,4]; y = %s%s %s", form / 2 ? "i64" : "f32",
                                     op->domain ? "ml." : "", op->name, form % 2 ? "x,x" : "x"));
        nninfer_model *model = NULL;
        if (type->sample)
            ASSERT_OK(nninfer_model_build("sample", build_sample, (void *)type, NULL, &model));
        nninfer_model_release(model);
    }
}

START_TEST(a_family_alone_has_the_types_that_it_adds) {
    const char *names[MAX_FAMILIES];
    size_t count = 0, edges = 0;
    char *rest = NULL, *list = test_format("%s", TEXT(FAMILIES));
    for (char *name = strtok_r(list, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        names[count++] = name;
    ck_assert(count < MAX_FAMILIES && !nn_builtin_families[count]);
    build_everything();
    for (size_t from = 0; from < count; from++) {
        const char *linked = test_read(test_format("tests/layers/only_%s.c", names[from]), NULL);
        for (size_t to = 0; to < count; to++) {
            edges += from != to && added[from][to];
            ck_assert_msg(!added[from][to] || strstr(linked, test_format(" %s_layers[", names[to])),
                          "the family %s adds '%s', so its deps need %s", names[from],
                          added[from][to], names[to]);
        }
    }
    ck_assert_uint_gt(edges, count);
}
END_TEST

void add_tests(Suite *suite) { ADD_TEST(suite, a_family_alone_has_the_types_that_it_adds); }
