/* The editing of PTX for Hopper, and its switch. */
#include "tests/session/fixtures.h"

#include <stdlib.h>

#define PTX(target, body) \
    "// Generated\n.version 8.0\n.target " target "\n.entry k() {\n" body "}\n"
#define MARKED "mov.u32 %r1, 1;\n//sm_90a wgmma.fence;\n// a comment\n\t//sm_90a a; //sm_90a b;\n"
#define REVIVED "mov.u32 %r1, 1;\nwgmma.fence;\n// a comment\n\ta; b;\n"

static const struct {
    const char *binary, *edited;
} EDITS[] = {
    {PTX("sm_90", MARKED), PTX("sm_90a", REVIVED)},
    {PTX("sm_90, texmode_independent", MARKED), PTX("sm_90a, texmode_independent", REVIVED)},
    {PTX("sm_90a", MARKED), PTX("sm_90a", REVIVED)},
    {PTX("sm_90", "ret;\n"), PTX("sm_90a", "ret;\n")},
    {PTX("sm_89", MARKED)},
    {PTX("sm_900", MARKED)},
    {PTX("sm_90f", MARKED)},
    {PTX("sm_100", "// not .target sm_90\n" MARKED)},
    {"\177ELF"},
    {""},
};

START_TEST(marks_and_the_target_change_and_other_binaries_are_refused) {
    nn_text edited = {0};
    nninfer_status status = nn_hopper_editor.edit(EDITS[_i].binary, &edited);
    if (EDITS[_i].edited)
        ck_assert_str_eq(nn_text_string(&edited), EDITS[_i].edited);
    else
        ASSERT_FAILS(status, NNINFER_ERROR_DEVICE, "not PTX for sm_90");
    nn_text_free(&edited);
}
END_TEST

START_TEST(the_card_and_the_switch_decide_which_units_are_expected) {
    static const struct {
        size_t capability;
        const char *setting;
        bool warp, warpgroup;
    } cards[] = {{0, ""},
                 {75, "1"},
                 {80, "", true},
                 {100, "", true},
                 {90, "0", true},
                 {90, "", true, true},
                 {90, "1", true, true}};
    nn_matrix_sources units;
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        setenv("NNINFER_EDIT_PTX", cards[i].setting, 1);
        ASSERT_OK(
            nn_expected_matrix_units(&(nn_device){.ptx_capability = cards[i].capability}, &units));
        ck_assert(!units.warp == !cards[i].warp && !units.warpgroup == !cards[i].warpgroup);
        ck_assert(!units.warp || !strstr(units.warp, nn_hopper_editor.mark));
        ck_assert(!units.warpgroup || strstr(units.warpgroup, nn_hopper_editor.mark));
    }
    setenv("NNINFER_EDIT_PTX", "off", 1);
    ASSERT_FAILS(nn_expected_matrix_units(&(nn_device){0}, &units), NNINFER_ERROR_ARGUMENT,
                 "0 or 1");
    unsetenv("NNINFER_EDIT_PTX");
}
END_TEST

/* PoCL plays a driver whose binaries are text: its "binary" is the source, under a line that names
 * the target. */
static bool has_text_binaries;
static const char SOURCE[] = "/*\n.target sm_90\n*/\n"
                             "kernel void k(global int *n) { *n = 1;\n//sm_90a *n = 2;\n}\n";

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(clGetProgramInfo) __real_clGetProgramInfo, __wrap_clGetProgramInfo;
__typeof__(clCreateProgramWithBinary) __real_clCreateProgramWithBinary,
    __wrap_clCreateProgramWithBinary;

cl_int __wrap_clGetProgramInfo(cl_program program, cl_program_info what, size_t size, void *value,
                               size_t *needed) {
    if (has_text_binaries && what == CL_PROGRAM_BINARY_SIZES)
        return __real_clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, value);
    if (has_text_binaries && what == CL_PROGRAM_BINARIES)
        return __real_clGetProgramInfo(program, CL_PROGRAM_SOURCE, SIZE_MAX, *(char **)value, NULL);
    return __real_clGetProgramInfo(program, what, size, value, needed);
}

cl_program __wrap_clCreateProgramWithBinary(cl_context context, cl_uint count,
                                            const cl_device_id *devices, const size_t *sizes,
                                            const unsigned char **binaries, cl_int *codes,
                                            cl_int *code) {
    return has_text_binaries
               ? clCreateProgramWithSource(context, 1, (const char **)binaries, NULL, code)
               : __real_clCreateProgramWithBinary(context, count, devices, sizes, binaries, codes,
                                                  code);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool count_compile(const nninfer_event *event, void *count) { return ++*(int *)count; }

static int result_of(nn_context *context, const nn_binary_editor *editor, int *compiles) {
    cl_program program = NULL;
    cl_kernel kernel = NULL;
    cl_mem buffer = NULL;
    nn_queue queue = {context->queue};
    int result = 0;
    context->editor = editor;
    ASSERT_OK(nn_program_obtain(context, SOURCE, &(nn_listener){count_compile, compiles},
                                (nninfer_event){0}, &program));
    ASSERT_OK(nn_cl_kernel_create(program, "k", &kernel));
    ASSERT_OK(nn_buffer_create(context, sizeof result, &buffer));
    ASSERT_OK(nn_cl_kernel_set(kernel, 0, sizeof(cl_mem), &buffer));
    ASSERT_OK(nn_launch(&queue, kernel, 1, 1));
    ASSERT_OK(nn_queue_end(&queue, nn_buffer_read(&queue, buffer, 0, sizeof result, &result)));
    nn_buffer_release(&buffer);
    nn_cl_kernel_release(kernel);
    nn_program_release(program);
    return result;
}

START_TEST(the_cache_keeps_edited_and_plain_binaries_apart) {
    const nn_device *devices = NULL;
    ASSERT_OK(nn_devices(&devices, &(size_t){0}));
    nn_context context = {&devices[strtoul(pocl_device(false), NULL, 10)],
                          .cache_dir = test_path("binaries")};
    ASSERT_OK(nn_context_open(&context, NULL));
    has_text_binaries = true;
    int compiles = 0;
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(result_of(&context, &nn_hopper_editor, &compiles), 2);
        ck_assert_int_eq(result_of(&context, NULL, &compiles), 1);
    }
    has_text_binaries = false;
    ck_assert_int_eq(compiles, 2);
    nn_context_close(&context);
}
END_TEST

/* On a Hopper card, both ways, so that each meets what the other has cached and probed. */
START_TEST(a_session_follows_the_switch) {
    nninfer_model *model = MLP(32, 64, 64, 16);
    batch data = make_batch(model, 8192);
    for (int i = 0; i < 3; i++) {
        bool edits = i != 1;
        setenv("NNINFER_EDIT_PTX", edits ? "1" : "0", 1);
        nninfer_options options = {.size = sizeof options, .precision = NNINFER_PRECISION_F16};
        nninfer_session *session = NULL;
        ASSERT_OK(nninfer_open_model(model, &options, &session));
        ASSERT_OK(nninfer_run(session, data.input, data.output, data.rows));
        ck_assert(test_relative_error(data.output, data.expected, data.output_count) < 2e-3);
        const nn_executable *executable = executable_for(session, data.rows);
        bool edited = edits && executable->context->device->ptx_capability == 90;
        ck_assert(!executable->context->editor == !edited);
        ck_assert(!strstr(executable->kernels->source, nn_hopper_editor.mark) == !edited);
        nninfer_close(session);
    }
}
END_TEST

void add_tests(Suite *suite) {
    ADD_LOOP_TEST(suite, marks_and_the_target_change_and_other_binaries_are_refused,
                  COUNT_OF(EDITS));
    ADD_TEST(suite, the_card_and_the_switch_decide_which_units_are_expected);
    ADD_TEST(suite, the_cache_keeps_edited_and_plain_binaries_apart);
    const char *device = getenv("NNINFER_DEVICE");
    if (device && !strcmp(device, "gpu"))
        ADD_TEST(suite, a_session_follows_the_switch);
}
