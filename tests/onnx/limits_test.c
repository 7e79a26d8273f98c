/* Models at and beyond the limits of docs/limits.md. Each case has a cap on memory and CPU time,
 * which ends the program if a refusal comes late, or if loading is quadratic. */
#include "tests/onnx/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CPU_SECONDS = 10, MEMORY_MIB = 1536 };

static void cap(int resource, rlim_t most) {
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(resource, &limit), 0);
    limit.rlim_cur = most < limit.rlim_max ? most : limit.rlim_max;
    ck_assert_int_eq(setrlimit(resource, &limit), 0);
}

static nninfer_status load_capped(const char *path) {
    struct rusage used;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &used), 0);
    cap(RLIMIT_CPU, (rlim_t)(used.ru_utime.tv_sec + used.ru_stime.tv_sec + CPU_SECONDS));
    cap(RLIMIT_AS, (rlim_t)MEMORY_MIB << 20);
    nninfer_model *model = NULL;
    nninfer_status status = nninfer_model_load(path, NULL, &model);
    nninfer_model_release(model);
    cap(RLIMIT_CPU, RLIM_INFINITY);
    cap(RLIMIT_AS, RLIM_INFINITY);
    return status;
}

/* `part` is repeated between the others. In it, # counts up from 1 and @ is one less; % and & are
 * the same, but count down. */
typedef struct {
    const char *start, *part;
    int count;
    const char *end, *message;
} pattern;

static const char *spell(const pattern *model) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    ck_assert_ptr_nonnull(stream);
    (void)fputs(model->start, stream);
    for (int i = 1; i <= model->count; i++)
        for (const char *c = model->part; *c; c++) {
            int number = (strchr("%&", *c) ? model->count + 1 - i : i) - !!strchr("@&", *c);
            (void)(strchr("#@%&", *c) ? fprintf(stream, "%d", number) : fputc(*c, stream));
        }
    (void)fputs(model->end ? model->end : "", stream);
    ck_assert_int_eq(fclose(stream), 0);
    const char *kept = test_format("%s", text);
    free(text);
    return kept;
}

static nninfer_status load_pattern(const pattern *model) {
    const char *text = spell(model);
    return load_capped(strstr(text, "layers:") ? test_write_text("model.yaml", text)
                                               : write_onnx(text));
}

#define X "in x0 f32[1,2];"
#define MEMORY "more than 1024 MiB"
#define WORK "more than 4.3e+09 operations"

static const pattern excesses[] = {
    {X, "x# = Neg x@;", 100001, "out x1", "at most 100000 nodes"},
    {"input: 2\nlayers:\n", "- neg\n", 100001, .message = "at most 100000 layers"},
    {X "y = Sum x0", ",x0", 1000000, "; out y", "at most 1000000 values"},
    {X "y = Concat x0", ",x0", 10000, " axis=1; out y", "at most 10000 inputs"},
    {X, "in x# f32[n,length#];", 1024, "out x0", "at most 1024 inputs"},
    {X, "x# = Neg x0; out x#;", 1025, .message = "at most 1024 outputs"},
    {"in x f32[1,1,1,1,1,1,1,1,1]; out x", .message = "more than 8 axes"},
    {X "w f32[1,1,1,1,1,1,1,1,1]; out w", .message = "more than 8 axes"},
    {X "s i64[9] 1 1 1 1 1 1 1 1 2; y = Reshape x0,s; out y", .message = "more than 8 axes"},
    {"in x f32[1,1073741825]; out x", .message = "more than 1073741824 elements"},
    {X "w f32[1073741824] 1; out w", .message = "it has 4 bytes"},
    {X "s i64[3] 0 1e9 1e9; y = ConstantOfShape s; out y", .message = "more than 1073741824"},
    /* Constants that are worked out: one large one, many, and few that take long. */
    {X "s i64[1] 1e9; y = ConstantOfShape s; out y", .message = MEMORY},
    {X "a i64[] 0; b i64[] 1e9; c i64[] 1; y = Range a,b,c; out y", .message = MEMORY},
    {X "d i64[] 1e9; v f32[2]; y = OneHot x0,d,v; out y", .message = MEMORY},
    {X "s i64[1] 1e7;", "y# = ConstantOfShape s; out y#;", 1000, .message = MEMORY},
    {"input: 2\nlayers:\n- {type: expand, from: 1, shape: [1000000000]}", .message = MEMORY},
    {X "s i64[2] 4000 4000; a = ConstantOfShape s; y = MatMul a,a; out y", .message = WORK},
    {X "s i64[4] 1 1 2000 2000; a = ConstantOfShape s; y = MaxPool a kernel_shape=[999,999]; out y",
     .message = WORK},
    {X "s i64[4] 1 1 100000 2; a = ConstantOfShape s; y = Attention a,a,a; opset 23; out y",
     .message = WORK},
    /* One that the proof of independent rows would make, for the batch that the file fixes. */
    {"in x f32[500000000,2]; s = Shape x; z = ConstantOfShape s; y = Add x,z; out y",
     .message = MEMORY},
    {X, "x# = Odd# x@;", 100, "out x100", "\n  and more"},
};

START_TEST(an_excess_is_refused) {
    ASSERT_FAILS(load_pattern(&excesses[_i]), NNINFER_ERROR_MODEL, excesses[_i].message);
}
END_TEST

static const pattern large[] = {
    /* Nodes in the reverse of their order. */
    {X, "x% = Neg x&;", 100000, "out x100000"},
    /* Layers that each fold into the one before. */
    {X "w f32[2,2]; b f32[2]; y0 = MatMul x0,w;", "y# = Add y@,b;", 99999, "out y99999"},
    /* Copies that a rewrite looks back through. */
    {"in x0 f32[1,30000]; a i64[1] 1; b i64[1] 1e9;", "x# = Slice x@,a,b,a;", 29999, "out x29999"},
    /* Maps that follow a window into its layout. */
    {"in x f32[1,2,2,2]; x0 = MaxPool x kernel_shape=[1,1];", "x# = Neg x@;", 30000, "out x30000"},
    /* Constants that a family of lengths shares. */
    {"input: [length, 1]\nlayers:\n", "- {type: max, b: #}\n", 100000},
    /* A large value, whose elements no rewrite may visit. */
    {"in x f32[1,2,500000000,1]; w f32[1,1]; b f32[2,1,1] 3 3; m = MatMul x,w; y = Add m,b; out y"},
};

START_TEST(a_large_model_loads) { ASSERT_OK(load_pattern(&large[_i])); }
END_TEST

/* 600 MiB of constants, twice: too much for a small model, but not beside 8 MiB of weights. */
START_TEST(weights_raise_the_budget) {
    static const char nodes[] = "in x f32[1]; s i64[1] 157286400; a = ConstantOfShape s;"
                                "b = Size a; c = ConstantOfShape s; d = Size c; out b d;";
    ASSERT_FAILS(load_capped(write_onnx(nodes)), NNINFER_ERROR_MODEL, MEMORY);
    ASSERT_OK(load_capped(write_onnx(test_format("%s w f32[2097152]; out w", nodes))));
}
END_TEST

START_TEST(a_side_file_is_not_read_without_end) {
    test_write("w.data", test_alloc(1, 4 << 20), 4 << 20);
    pattern model = {
        "in x f32[1];",
        "external a# f32[1048576] w.data 0; external b# f32[1048576] ./w.data 0; out a# b#;", 8};
    ASSERT_OK(load_pattern(&model));
    model.count = 500;
    ASSERT_FAILS(load_pattern(&model), NNINFER_ERROR_MODEL, "more than 16 times the size");
}
END_TEST

/* ---- Protobuf ---- */

/* Puts the start of a field before its contents, which run from `start` to `end`. */
static uint8_t *enclose(uint8_t *start, const uint8_t *end, int field) {
    size_t length = (size_t)(end - start);
    for (int group = 4; group >= 0; group--)
        *--start = (uint8_t)((length >> 7 * group & 127) | (group < 4 ? 128 : 0));
    *--start = (uint8_t)(field << 3 | 2);
    return start;
}

enum { MODEL_GRAPH = 7, MODEL_OPSET = 8, GRAPH_NODE = 1, NODE_ATTRIBUTE = 5, ATTRIBUTE_GRAPH = 6 };

/* A valid model, and after it more of its fields, which protobuf merges into it. */
static nninfer_status load_with(const uint8_t *start, const uint8_t *end) {
    const char *path = write_onnx("in x f32[2]; out x");
    FILE *file = fopen(path, "ab");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(start, (size_t)(end - start), 1, file), 1);
    ck_assert_int_eq(fclose(file), 0);
    return load_capped(path);
}

static uint8_t *room_for_fields(void) {
    enum { BYTES = 20 << 20 };
    return (uint8_t *)test_alloc(BYTES, 1) + BYTES;
}

static uint8_t *empty_fields(uint8_t *end, int field, int count) {
    while (count--) {
        *--end = 0;
        *--end = (uint8_t)(field << 3 | 2);
    }
    return end;
}

START_TEST(subgraphs_nest_to_any_depth_unread) {
    uint8_t *end = room_for_fields(), *start = end;
    for (int depth = 0; depth < 1000000; depth++)
        start = enclose(enclose(enclose(start, end, ATTRIBUTE_GRAPH), end, NODE_ATTRIBUTE), end,
                        GRAPH_NODE);
    ASSERT_OK(load_with(enclose(start, end, MODEL_GRAPH), end));
}
END_TEST

START_TEST(parsing_is_bounded) {
    uint8_t *end = room_for_fields();
    ASSERT_FAILS(load_with(enclose(empty_fields(end, GRAPH_NODE, 10000000), end, MODEL_GRAPH), end),
                 NNINFER_ERROR_MODEL, "too many parts");
    ASSERT_FAILS(load_with(empty_fields(end, MODEL_OPSET, 100), end), NNINFER_ERROR_MODEL,
                 "at most 100 opsets");
}
END_TEST

/* The file is a hole, and only mapped: that takes address space but no memory. */
START_TEST(a_file_of_2_gib_is_refused) {
    const char *path = write_onnx("in x f32[2]; out x");
    nninfer_model *model = NULL;
    ck_assert_int_eq(truncate(path, (off_t)1 << 31), 0);
    ASSERT_FAILS(nninfer_model_load(path, NULL, &model), NNINFER_ERROR_MODEL, "smaller than 2 GiB");
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, an_excess_is_refused, COUNT_OF(excesses));
    ADD_LOOP_TEST(suite, a_large_model_loads, COUNT_OF(large));
    ADD_TEST(suite, weights_raise_the_budget);
    ADD_TEST(suite, a_side_file_is_not_read_without_end);
    ADD_TEST(suite, subgraphs_nest_to_any_depth_unread);
    ADD_TEST(suite, parsing_is_bounded);
    ADD_TEST(suite, a_file_of_2_gib_is_refused);
}
